"""Tells a deliberate refusal from a fault, for the ranks and for stand-alone scripts.

libtorch/rank.cpp does the same in C++.
"""

from __future__ import annotations

import re

# A framework refuses a call with one of these, in whatever words.
REFUSAL_TYPES = (RuntimeError, ValueError, TypeError, IndexError, AssertionError)

# An exception of such a type is a fault all the same if it has one of these markers.
FAULT_MARKERS = (
    # A failed internal assertion.
    r"INTERNAL ASSERT|report a bug|InternalTorchDynamoError",
    # The device, the memory or the connection failed.
    r"(CUDA|cuDNN|driver|cuda|system|internal) error|out of memory|allocate memory|bad_alloc",
    r"Connection (closed|reset)|[Tt]imed out|remote process exited",
    # Python's own words for a mistake in the code that it runs.
    r"(list|tuple|string|assignment|pop) index out of|indices must be integers|to unpack|not in list",
    r"'NoneType' object|object is not (callable|iterable|subscriptable)|unsupported operand|recursion depth",
    r"unexpected keyword argument|multiple values for|required (positional|keyword-only)",
    r"positional arguments? but",
)


def first_of_chain(error: BaseException) -> BaseException:
    """torch's logger can raise while it handles the real exception, so the first one counts."""
    while earlier := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = earlier
    return error


def is_refusal(error: BaseException) -> bool:
    first = first_of_chain(error)
    if isinstance(first, AssertionError) and not first.args:
        return False  # a bare `assert` tells the user nothing
    return isinstance(first, REFUSAL_TYPES) and not re.search("|".join(FAULT_MARKERS), f"{first!r} {error!r}")
