"""The grouped GEMM against PyTorch's."""

import ctypes
import sys

import torch
from race import device_us, interleave, report, succeed

# Experts, tokens, N and K.
EXPERT_LAYERS = ((8, 8192, 14336, 4096), (128, 32768, 1536, 2048), (128, 1024, 1536, 2048), (32, 16384, 4096, 7168))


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


def grouped_suite(bridge: ctypes.CDLL) -> None:
    for shape in EXPERT_LAYERS:
        grouped_case(bridge, *shape)
