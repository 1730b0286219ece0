"""Cold compiles against Triton's."""

import ctypes
import os

import torch
import triton
import triton.language as tl
from race import host_us, interleave, report, succeed
from triton.tools.tensor_descriptor import TensorDescriptor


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


def compile_suite(bridge: ctypes.CDLL) -> None:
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
