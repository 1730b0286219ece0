"""The cases whose peers only PyTorch or Triton offers. cutejit-bench runs this, and reads a JSON object a line.

usage: peers.py BRIDGE_LIBRARY attention|grouped|compile SEED
"""

import ctypes
import json
import os
import statistics
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel
from triton.tools.tensor_descriptor import TensorDescriptor

Work = Callable[[], object]

# Experts, tokens, N and K.
EXPERT_LAYERS = ((8, 8192, 14336, 4096), (128, 32768, 1536, 2048), (128, 1024, 1536, 2048), (32, 16384, 4096, 7168))


def report(case: str, peer: str, times: tuple[float, float], error: float = 0) -> None:
    version = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, Triton {triton.__version__}"
    row = {"case": case, "peer": peer, "ours_us": times[0], "peer_us": times[1], "rel_error": error}
    print(json.dumps(row | {"peer_version": version}))


def interleave(rounds: int, timer: Callable[[Work], float], ours: Work, peer: Work) -> tuple[float, float]:
    """The medians, after a quarter as many rounds of warming up. The two take turns going first."""
    times: tuple[list[float], list[float]] = ([], [])
    for turn in range(rounds + rounds // 4):
        for side in (turn % 2, 1 - turn % 2):
            times[side].append(timer((ours, peer)[side]))
    return statistics.median(times[0][-rounds:]), statistics.median(times[1][-rounds:])


def device_us(work: Work) -> float:
    burst = 5
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    work()  # It keeps the GPU busy while the rest are queued.
    start.record()
    for _ in range(burst):
        work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1000 / burst


def host_us(work: Work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e6


def succeed(status: int) -> None:
    if status != 0:
        sys.exit(1)


def attention_case(bridge: ctypes.CDLL, length: int, size: int, causal: bool) -> None:
    """16k tokens with a hidden size of 2048. The four tensors together are five times the L2 cache."""
    shape = (16384 // length, 2048 // size, length, size)
    q, k, v = (torch.randn(shape, device="cuda", dtype=torch.bfloat16) for _ in range(3))
    out = torch.full_like(q, float("nan"))

    def ours() -> torch.Tensor:
        succeed(bridge.attend(*(ctypes.c_void_p(x.data_ptr()) for x in (q, k, v, out)), *shape, ctypes.c_bool(causal)))
        return out

    def peer() -> torch.Tensor:
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    rows = torch.arange(0, length, 37, device="cuda")
    scores = q[-1, :, rows].double() @ k[-1].double().mT / size**0.5
    if causal:
        scores.masked_fill_(torch.arange(length, device="cuda") > rows[:, None], float("-inf"))
    exact = scores.softmax(-1) @ v[-1].double()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        for result in (peer(), ours()):
            error = float((result[-1, :, rows] - exact).norm() / exact.norm())
            if not (error < 4e-3 and result.isfinite().all()):
                sys.exit(f"error: an attention result is wrong, with a relative error of {error}")
        times = interleave(40 if length < 16384 else 20, device_us, ours, peer)
    report(f"{length}x{size}{'_causal' if causal else ''}", "cuDNN", times, error)


def grouped_case(bridge: ctypes.CDLL, experts: int, tokens: int, n: int, k: int) -> None:
    """Each token goes to an expert that is drawn evenly. The weights alone are far beyond the L2 cache."""
    sizes = torch.randint(experts, (tokens,), device="cuda").bincount(minlength=experts).int()
    ends = sizes.cumsum(0).int()
    a = torch.empty(tokens, k, device="cuda", dtype=torch.bfloat16).uniform_(-1, 1)
    b = torch.empty(experts, n, k, device="cuda", dtype=torch.bfloat16).uniform_(-1, 1)
    out = torch.full((tokens, n), float("nan"), device="cuda", dtype=torch.bfloat16)

    def ours() -> torch.Tensor:
        pointers = (ctypes.c_void_p(x.data_ptr()) for x in (a, b, out, sizes))
        succeed(bridge.multiply_groups(*pointers, experts, tokens, n, k))
        return out

    def peer() -> torch.Tensor:
        return torch.nn.functional.grouped_mm(a, b.mT, offs=ends)

    exact = torch.cat([rows.float() @ b[i].float().T for i, rows in enumerate(a.split(sizes.tolist()))])
    for result in (peer(), ours()):
        error = float((result - exact).norm() / exact.norm())
        if not error < 3e-3:
            sys.exit(f"error: a grouped product is wrong, with a relative error of {error}")
    report(f"{experts}x{tokens}x{n}x{k}", "PyTorch's grouped_mm", interleave(20, device_us, ours, peer), error)


@triton.jit
def triton_add(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor) -> None:
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)


@triton.jit
def triton_gemm(a: tl.tensor, b: tl.tensor, c: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor) -> None:
    """Persistent, on TMA and wgmma, with the tiles of our Hopper GEMM."""
    columns = tl.cdiv(n, 256)
    for tile in tl.range(tl.program_id(0), tl.cdiv(m, 128) * columns, tl.num_programs(0), flatten=True):
        row, column = tile // columns * 128, tile % columns * 256
        sums = tl.zeros((128, 256), tl.float32)
        for step in range(tl.cdiv(k, 64)):
            sums = tl.dot(a.load([row, step * 64]), b.load([column, step * 64]).T, sums)
        c.store([row, column], sums.to(tl.bfloat16))


def compile_cases(bridge: ctypes.CDLL) -> None:
    os.environ["TRITON_ALWAYS_COMPILE"] = "1"
    vector = torch.empty(4096, device="cuda")
    matrix = torch.empty(4096, 4096, device="cuda", dtype=torch.bfloat16)
    tiles = [TensorDescriptor.from_tensor(matrix, tile) for tile in ([128, 64], [256, 64], [128, 256])]

    def triton_cold(gemm: bool) -> None:
        kernel = triton_gemm if gemm else triton_add
        kernel.device_caches[0][0].clear()
        if gemm:
            kernel.warmup(*tiles, 4096, 4096, 4096, grid=(132,), num_warps=8, num_stages=3)
        else:
            kernel.warmup(vector, vector, vector, 4096, grid=(16,))

    def compare(case: str, gemm: bool) -> None:
        times = interleave(
            5, host_us, lambda: succeed(bridge.compile_cold(ctypes.c_bool(gemm))), lambda: triton_cold(gemm)
        )
        report(case, "Triton", times)

    compare("cold_vector_add", False)
    compare("cold_gemm", True)


def main(library: str, suite: str, seed: str) -> None:
    bridge = ctypes.CDLL(library)
    torch.manual_seed(int(seed))
    if suite == "grouped":
        for shape in EXPERT_LAYERS:
            grouped_case(bridge, *shape)
        return None
    if suite == "compile":
        return compile_cases(bridge)
    for length, size in ((4096, 128), (16384, 128), (4096, 64)):
        for causal in (False, True):
            attention_case(bridge, length, size, causal)


if __name__ == "__main__":
    main(*sys.argv[1:])
