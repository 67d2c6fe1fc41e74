"""The launcher of stand-alone scripts, for every framework. Here `case` also says how the script ends."""

from __future__ import annotations

import ctypes
import faulthandler
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from rankdiff_program import Case

# Each framework has its own.
join: Callable[[Case, int, str], Any] = NotImplemented
finish: Callable[[Case], None] = NotImplemented
# Stands for the call of the program.
RUN: Callable[..., None] = NotImplemented


def run_rank(case: Case, rank: int, folder: str, finished: Any) -> None:
    ctypes.CDLL(None).mallopt(-6, 0xA5)  # memory that is read before it is written then shows
    store = join(case, rank, folder)
    faulthandler.dump_traceback_later(case["seconds"], exit=True)  # a hang ends with its stack
    RUN(rank, store, folder)
    finish(case)
    faulthandler.cancel_dump_traceback_later()
    finished.wait()  # the others may still need this rank's connections
    if case["must_refuse"]:
        sys.exit("expected an exception; actual: the call returned")


def main(case: Case) -> None:
    fork = multiprocessing.get_context("fork")
    finished = fork.Barrier(case["world"])
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(case["world"]):
            fork.Process(target=run_rank, args=(rank, folder, finished)).start()
        code = os.waitstatus_to_exitcode(os.wait()[1])  # the first rank to end decides
        for process in multiprocessing.active_children():
            process.kill()
    print({0: "PASS", 2: "The case could not be tested"}.get(code, f"FAIL: a rank ended with {code}"))
    sys.exit(code if code in (0, 2) else 1)
