"""One rank: joins its group, then runs the programs that the harness sends and reports what they left."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import functools
import inspect
import linecache
import os
import signal
import socket
import sys
import traceback
import warnings
from pathlib import Path
from types import CodeType
from typing import Any, Protocol

import rankdiff_wire as wire
from rankdiff_patches import FRAMEWORK, place_of

Namespace = dict[str, Any]

PR_SET_PDEATHSIG = 1
M_PERTURB = -6


Values = tuple[list[wire.Header], bytes]


class Framework(Protocol):
    def join(self, request: wire.Header) -> Namespace:
        """Joins the group, and returns the names that every program finds defined."""

    def bind(self, buffers: list[wire.Header], block: bytearray, namespace: Namespace) -> None: ...

    def settle(self, namespace: Namespace) -> None:
        """Waits for every stream of the device, so that a late write or error is this case's."""

    def observe(self, names: list[str], namespace: Namespace) -> Values: ...

    def salvage(self, names: list[str], namespace: Namespace) -> Values:
        """Like `observe`, for what a program had defined when it raised."""

    def excuse(self, error: Exception) -> wire.Header | None:
        """The reply, if all that the exception says is that the build or the machine lacks something."""


class MissingError(Exception):
    """The build lacks a name that the program calls."""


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


def execute(source: str, name: str, namespace: Namespace) -> None:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)  # for tracebacks
    exec(compiled(source, name, "exec"), namespace)


def evaluate(expression: str, namespace: Namespace) -> Any:
    return eval(compiled(expression, "<name>", "eval"), namespace)


@functools.lru_cache(maxsize=256)
def compiled(source: str, name: str, mode: str) -> CodeType:
    code: CodeType = compile(source, name, mode)
    return code


@functools.lru_cache(maxsize=256)
def takes(function: Any, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def require(need: str, namespace: Namespace) -> None:
    """`need` is a dotted name, and may be followed by a keyword that it must take: "dist.send group_dst"."""
    name, _, keyword = need.partition(" ")
    try:
        found = evaluate(name, namespace)
    except AttributeError as error:
        raise MissingError(f"the build has no {name}") from error
    if keyword and not takes(found, keyword):
        raise MissingError(f"the build's {name} takes no {keyword}")


def frames_of(error: BaseException) -> traceback.StackSummary:
    """Without columns. To mark them Python parses each line, which takes longer than most cases do."""
    walk = traceback.walk_tb(error.__traceback__)
    return traceback.StackSummary.from_list(
        [(f.f_code.co_filename, line, f.f_code.co_name, None) for f, line in walk]
    )


def traceback_of(error: BaseException) -> str:
    if hasattr(error, "exceptions"):  # a group, whose members have tracebacks too
        return "".join(traceback.format_exception(type(error), error, error.__traceback__, chain=False))
    lines = [*frames_of(error).format(), *traceback.format_exception_only(type(error), error)]
    return "Traceback (most recent call last):\n" + "".join(lines)


def report_exception(error: BaseException) -> wire.Header:
    # torch's logger can raise while it handles the real exception, so the cause is the first of the chain.
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) is not None and earlier not in chain:
        chain.append(earlier)
    first = chain[-1]
    frames = frames_of(first)
    message = str(first) or (f"in {frames[-1].name}" if frames else "")
    return {
        "outcome": "raised",
        "accident": isinstance(first, (AttributeError, ImportError, NameError)),
        "cause": f"{type(first).__name__}: {message}",
        "origin": "".join(f"{f.name} ({Path(f.filename).name}:{f.lineno})" for f in frames[-1:]),
        "place": place_of(chain[::-1]),
        "text": "\nThat exception led to this one:\n\n".join(map(traceback_of, reversed(chain))),
    }


class Rank:
    def __init__(self, request: wire.Header, framework: Framework) -> None:
        os.environ.update(request["environment"])
        self.framework = framework
        self.base = framework.join(request)
        self.setups: dict[str, Namespace] = {}

    def namespace_for(self, request: wire.Header) -> Namespace:
        """Meshes and groups are made once, since making one is itself a collective."""
        setup = request["setup"]
        if setup not in self.setups:
            made = dict(self.base)
            execute(setup, "<setup>", made)
            self.setups[setup] = made
        namespace = dict(self.setups[setup])
        try:
            execute(request["imports"], "<imports>", namespace)
        except ImportError as error:
            if (error.name or "").partition(".")[0] not in FRAMEWORK:
                raise  # a broken installation, not a feature that the build lacks
            raise MissingError(str(error).partition(" (")[0]) from error
        return namespace

    def run(self, request: wire.Header, block: bytearray) -> tuple[wire.Header, bytes]:
        namespace: Namespace = {}
        try:
            namespace = self.namespace_for(request)
            if not request["takes_part"]:
                return {"outcome": "idle"}, b""
            for need in request["needs"]:
                require(need, namespace)
            self.framework.bind(request["buffers"], block, namespace)
            execute(request["body"], "<case>", namespace)
            self.framework.settle(namespace)
            values, storage = self.framework.observe(request["observe"], namespace)
        except MissingError as error:
            return {"outcome": "missing", "cause": str(error)}, b""
        except Exception as error:
            values, storage = self.framework.salvage(request["observe"], namespace)
            if excuse := self.framework.excuse(error):
                return {**excuse, "values": values}, storage
            reply = {**report_exception(error), "values": values}
            reply["accident"] |= not namespace  # the set-up failed, so the call was never made
            return reply, storage
        finally:
            namespace.clear()
        return {"outcome": "returned", "values": values}, storage


def serve(channel: socket.socket, request: wire.Header, parent: int, framework: Framework) -> None:
    prepare_process(parent)
    try:
        rank = Rank(request, framework)
    except Exception as error:
        wire.send(channel, report_exception(error))
        return
    wire.send(channel, {"outcome": "idle"})
    with contextlib.suppress(EOFError):
        while True:
            wire.send(channel, *rank.run(*wire.receive(channel)))
