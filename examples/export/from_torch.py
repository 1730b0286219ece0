"""Calls exported kernels on PyTorch's tensors and stream. The argument is the path of libexample_kernels.so."""

import sys

import torch
import tvm_ffi


def main(library: str) -> None:
    kernels = tvm_ffi.load_module(library)
    x, weight, bias = (torch.randn(s, device="cuda", dtype=torch.bfloat16) for s in ((1000, 512), (776, 512), (776,)))
    hidden, y = torch.empty(2, 1000, 776, device="cuda", dtype=torch.bfloat16)
    torch.cuda.synchronize()

    # Only launches on PyTorch's current stream are captured.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernels.linear_gelu(x, weight, bias, hidden)
        kernels.rms_norm(hidden, bias, y, 1e-5)
    x.normal_()
    graph.replay()

    functional = torch.nn.functional
    expected = functional.gelu(functional.linear(x.float(), weight.float(), bias.float()), approximate="tanh")
    torch.testing.assert_close(hidden, expected.bfloat16(), rtol=2**-7, atol=1e-3)
    torch.testing.assert_close(y, functional.rms_norm(hidden.float(), [776], bias.float(), 1e-5).bfloat16())
    try:
        kernels.linear_gelu(x, weight, bias[:8], hidden)
    except ValueError as error:
        print("refused:", error)
    else:
        sys.exit("a short bias was accepted")
    print("right")


if __name__ == "__main__":
    main(sys.argv[1])
