"""One rank: joins its group, then runs the programs that the harness names and reports what they left."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import importlib
import json
import os
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import rankdiff_coverage as coverage
import rankdiff_gpu as gpu
import rankdiff_wire as wire
from rankdiff_exceptions import PROGRAMS_FOLDER, absence_behind, classified, report_of
from rankdiff_program import CannotJudgeError, ChildError, Results, SetUpError, compiled, declared

Namespace = dict[str, Any]
Values = tuple[list[wire.Header], bytes]

PR_SET_PDEATHSIG = 1
M_PERTURB = -6


class Framework(Protocol):
    def join(self, request: wire.Header) -> Namespace:
        """Joins the group, and returns what a program can ask for beside its buffers: `rank`, `world`."""

    def tensor_of(self, buffer: wire.Header, storage: memoryview) -> Any: ...

    def settle(self) -> None:
        """Waits for every stream of the device, so that a late write or error is this case's."""

    def describe(self, name: str, value: Any, is_buffer: bool) -> Values: ...

    def is_pending(self, value: Any) -> bool:
        """Whether the value is an asynchronous result that nothing has waited for."""

    def shortfall(self, error: BaseException) -> wire.Header | None:
        """The reply, if all that the exception says is that the build or the machine lacks something."""


def prepare_process(parent: int) -> None:
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    # Poisons what the framework allocates, so that reading it unwritten always gives the same wrong bytes.
    with contextlib.suppress(AttributeError):
        libc.mallopt(M_PERTURB, 0xA5)
    # A woken thread no longer preempts the running one, which doubles the rate where ranks share cores.
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    faulthandler.enable(sys.stderr, all_threads=False)
    faulthandler.register(signal.SIGUSR1, sys.stderr)
    warnings.simplefilter("ignore")


def program_modules() -> list[str]:
    return [f"rankdiff_programs.{file.stem}" for file in sorted(Path(PROGRAMS_FOLDER).glob("[!_]*.py"))]


def variables_at(error: Exception, run: Callable[..., Results] | None) -> Namespace:
    """The local variables that the program had when it raised."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if run is not None and frame.f_code is run.__code__:
            return dict(frame.f_locals)
    return {}


class Rank:
    def __init__(self, request: wire.Header, framework: Framework) -> None:
        os.environ.update(request["environment"])
        self.framework = framework
        self.is_on_gpu = request["backend"] == "nccl"
        self.given = framework.join(request)

    def bind(self, buffers: list[wire.Header], block: bytearray) -> Namespace:
        """Each buffer under its name. "inputs[0]" and "inputs[1]" make the list `inputs`."""
        bound: Namespace = {}
        rest = memoryview(block)
        for buffer in buffers:
            tensor = self.framework.tensor_of(buffer, rest[: buffer["bytes"]])
            rest = rest[buffer["bytes"] :]
            name, indexed, _ = buffer["name"].partition("[")
            bound[name] = [*bound.get(name, []), tensor] if indexed else tensor
        return bound

    def observe(self, request: wire.Header, variables: Namespace, finished: bool) -> Values:
        """After an exception it reports what there is. An asynchronous result is then only named: the
        exception may be its own, and a second wait returns garbage."""
        entries: list[wire.Header] = []
        blocks = []
        buffers = {buffer["name"] for buffer in request["buffers"]}
        for name in request["observe"]:
            try:
                value = eval(compiled(name), {}, variables)
            except (LookupError, NameError) as error:
                if not finished:
                    continue
                if isinstance(error, NameError):
                    raise
                value = None
            if not finished and self.framework.is_pending(value):
                entries.append({"name": name})
                continue
            described, block = self.framework.describe(name, value, name in buffers)
            entries += described
            blocks.append(block)
        return entries, b"".join(blocks)

    def failure(self, error: Exception, in_call: bool) -> wire.Header:
        if isinstance(error, SetUpError) and isinstance(error.__cause__, Exception):
            return self.failure(error.__cause__, in_call=False)
        if isinstance(error, CannotJudgeError):
            return {"outcome": "unavailable", "cause": str(error)}
        if isinstance(error, ChildError):
            return {"outcome": "raised", "cause": error.args[0], "text": error.args[1]}
        if absence := absence_behind(error):
            return {"outcome": "absent", "cause": absence}
        return self.framework.shortfall(error) or classified(error, in_call)

    def run(self, request: wire.Header, block: bytearray) -> tuple[wire.Header, bytes]:
        if not request["takes_part"]:
            return {"outcome": "idle"}, b""
        declared.clear()
        run = None
        variables: Namespace = {}
        try:
            program = importlib.import_module(f"rankdiff_programs.{request['program']}")
            variables = self.bind(request["buffers"], block)
            case = json.loads(request["body"])
            offered = {**self.given, "case": case, "shared_folder": request["shared_folder"], **variables}
            run = getattr(program, request["function"])
            results = run(
                *(offered.get(name, []) for name in run.__code__.co_varnames[: run.__code__.co_argcount])
            )
            if results is None:
                return {"outcome": "idle"}, b""
            variables.update(results)
            self.framework.settle()
            values, storage = self.observe(request, variables, finished=True)
        except Exception as error:
            reply = self.failure(error, in_call=run is not None)
            if self.is_on_gpu and not gpu.recover(report_of(error)["text"]):
                reply["spoils_group"] = True
            variables.update(variables_at(error, run))
            try:
                values, storage = self.observe(request, variables, finished=False)
            except Exception:  # after an error of the device, nothing can be read
                values, storage = [], b""
            return {**reply, **declared, "values": values}, storage
        return {"outcome": "returned", **declared, "values": values}, storage


def serve(channel: socket.socket, request: wire.Header, parent: int, framework: Framework) -> None:
    prepare_process(parent)
    functions = coverage.Functions(request["with_lines"]) if request["trace_functions"] else None
    if request["trace_lines"]:
        coverage.trace_lines(request["trace_lines"])
    try:
        rank = Rank(request, framework)
    except Exception as error:
        wire.send(channel, {"outcome": "raised", **report_of(error)})
        return
    wire.send(channel, {"outcome": "idle"})
    with contextlib.suppress(EOFError):
        while True:
            reply, block = rank.run(*wire.receive(channel))
            if functions:
                reply["entered"] = functions.newly_entered()
            wire.send(channel, reply, block)
