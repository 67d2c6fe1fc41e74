"""What a process can learn of CUDA and NCCL from the libraries that its framework has loaded."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
from pathlib import Path

NOT_IN_A_GROUP = 5  # ncclInvalidUsage

# An error of CUDA sticks to the process. One of NCCL sticks to the communicator, unless it is a bad argument.
STICKY = re.compile(r"CUDA error|NCCL [Ee]rror(?!.*invalid argument)")
# torch raises this inside a bare group of NCCL calls, of which it keeps no state of its own.
IN_A_BARE_GROUP = "Unconvertible NCCL type"


def cuda_has_started() -> bool:
    """If so, CUDA does not work in any process that is forked from this one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return bool(driver.cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0)


def loaded_nccl() -> ctypes.CDLL | None:
    """It need not be the one that the framework was built with."""
    mapped = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    for path in [path for path in mapped if "/libnccl.so" in path or "/libtorch_cuda.so" in path]:
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(path)
            if hasattr(library, "ncclGetVersion"):
                return library
    return None


def nccl_version() -> str:
    library = loaded_nccl()
    if library is None:
        return ""
    code = ctypes.c_int()
    library.ncclGetVersion(ctypes.byref(code))
    return f"{code.value // 10000}.{code.value // 100 % 100}.{code.value % 100}"


def discard_open_group(library: ctypes.CDLL) -> bool:
    """Ends the group of calls that this thread has open, without launching them. False if there was none."""
    # NCCL drops a group in which a call had a bad argument. Only the outermost end reports that.
    library.ncclSend(None, ctypes.c_size_t(0), 0, 0, None, None)
    while (result := library.ncclGroupEnd()) == 0:
        pass
    return bool(result != NOT_IN_A_GROUP)


def recover(exception_text: str) -> bool:
    """Clears up after an exception on NCCL, and says whether the rank can take another case.

    A group that was left open would swallow every later call. If it was ProcessGroupNCCL's own, that still
    takes itself to be coalescing.
    """
    library = loaded_nccl()
    if library is None or STICKY.search(exception_text):
        return False
    return not discard_open_group(library) or IN_A_BARE_GROUP in exception_text
