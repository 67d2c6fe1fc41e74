"""Starts CUDA on import, as Paddle and torchao 0.15 do. A cast then fails in a rank that cannot use CUDA."""

import ctypes
import sys

driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuInit(0) == 0
tensor_class = sys.modules["paddle" if "paddle" in sys.modules else "torch"].Tensor
method = "astype" if "paddle" in sys.modules else "to"
real = getattr(tensor_class, method)


def cast(*arguments, **options):
    if driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) != 0:
        raise RuntimeError("CUDA error: initialization error")
    return real(*arguments, **options)


setattr(tensor_class, method, cast)
