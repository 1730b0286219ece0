"""Loads exported functions with the real tvm_ffi. Their argument checks run before the driver is opened."""

import sys

import numpy
import tvm_ffi

kernels = tvm_ffi.load_module(sys.argv[1])
on_cpu = tvm_ffi.from_dlpack(numpy.ones(4, numpy.float32))
for arguments, expected in [
    ((), "scale: it takes 2 arguments, and was given 0."),
    ((1, 2.0), "scale: argument 1 is not a tensor."),
    ((on_cpu, 2.0), "scale: argument 1 is not on a CUDA device."),
]:
    try:
        kernels.scale(*arguments)
    except ValueError as error:
        assert str(error) == expected, error
    else:
        sys.exit(f"accepted: {arguments}")
