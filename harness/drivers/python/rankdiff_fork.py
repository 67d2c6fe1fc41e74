"""The fork server: imports the framework once, then forks a rank whenever the harness asks for one.

If that import starts CUDA, as Paddle's does, no rank could use a GPU. The server then starts anew with
nothing imported, and each rank imports for itself.

Its standard input is a socket to the harness. Its arguments are the user's code, each as ROLE=FILE_OR_MODULE.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import platform
import shutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

import rankdiff_gpu as gpu
import rankdiff_installation as installation
import rankdiff_patches as patches
import rankdiff_rank
import rankdiff_wire as wire

# Imports the framework and the user's code. It returns what the build says of itself, and the ranks' side.
Load = Callable[[], tuple[wire.Header, rankdiff_rank.Framework]]

# Set for a server that has started anew.
RANKS_LOAD = "RANKDIFF_RANKS_LOAD"

# What the framework imports when it first compiles. A driver lists them here.
compiler_modules: list[str] = []


class UnusableError(Exception):
    """The build cannot run cases. The message says why."""


def describe(error: BaseException) -> str:
    place = patches.place_of([error])
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0]}{f', at {place}' if place else ''}"


def preload(spec: str, number: int) -> None:
    target, _, function = (spec, "", "") if ":" not in spec or Path(spec).exists() else spec.rpartition(":")
    if target.startswith("/"):
        sys.path.append(str(Path(target).parent))  # for the modules beside it
        name = Path(target).stem
        if "." in name or name in sys.modules:
            name = f"rankdiff_preload_{number}"
        found = importlib.util.spec_from_file_location(name, target)
        if found is None or found.loader is None:
            raise ImportError("it is not a Python file")
        module = sys.modules[name] = importlib.util.module_from_spec(found)
        found.loader.exec_module(module)
    else:
        module = importlib.import_module(target)
    if function:
        getattr(module, function)()


def warm(modules: Iterable[str]) -> None:
    for name in modules:
        with contextlib.suppress(Exception):  # a case that needs the module will report the error
            importlib.import_module(name)


def load_user_code(cases_failed: Callable[[BaseException], None] | None = None) -> wire.Header:
    if sys.argv[1:]:  # as under `python -m`, but only now, so that a checkout cannot shadow the build
        sys.path.insert(0, str(Path.cwd()))
    facts: wire.Header = {}
    for number, argument in enumerate(sys.argv[1:]):
        role, _, spec = argument.partition("=")
        if role == "command":
            continue
        try:
            preload(spec, number)
        except (Exception, SystemExit) as error:
            if role != "cases" or cases_failed is None:
                raise UnusableError(f"the {role} {spec} failed ({describe(error)})") from error
            cases_failed(
                RuntimeError(f"it exits with {error.code}") if isinstance(error, SystemExit) else error
            )
            facts["user_problem"] = f"{spec} failed ({describe(error)})"
    if any(argument.startswith("patch=") for argument in sys.argv[1:]):
        facts["replacements"] = patches.replacements()
    return facts


def count_in_child(count: Callable[[], int]) -> int:
    """For GPUs, because a process that has started CUDA cannot fork ranks."""
    if gpu.cuda_has_started():
        return count()
    pid = os.fork()
    if pid == 0:
        counted = 0
        try:
            counted = count()
        finally:
            os._exit(counted)
    return max(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 0)


def fork_rank(
    control: socket.socket, request: wire.Header, framework: Callable[[], rankdiff_rank.Framework]
) -> int:
    _, (channel, log), _, _ = socket.recv_fds(control, 1, 2)
    parent = os.getpid()
    pid = os.fork()
    if pid == 0:
        try:
            control.close()
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.set_inheritable(channel, False)
            rankdiff_rank.serve(socket.socket(fileno=channel), request, parent, framework())
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(channel)
    os.close(log)
    return pid


def serve(control: socket.socket, load: Load) -> None:
    if os.environ.pop(RANKS_LOAD, None):
        fork_on_request(control, lambda: load()[1])
    command, environment, folder = [sys.executable, "-B", "-u", *sys.argv], dict(os.environ), Path.cwd()
    gc.disable()  # an import leaves little to collect
    try:
        facts, framework = load()
    except UnusableError as error:
        wire.send(control, {"problem": str(error)})
        return
    wire.send(control, {**facts, **installation.describe(), "python": platform.python_version()})
    sys.stdout.flush()
    if gpu.cuda_has_started():
        os.dup2(control.fileno(), 0)
        os.chdir(folder)
        os.execve(sys.executable, command, {**environment, RANKS_LOAD: "1"})
    gc.freeze()  # so that the ranks' collectors leave the shared pages alone
    gc.enable()
    fork_on_request(control, lambda: framework)


def descendants_of(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):  # it has just ended
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [found for child in children for found in (child, *descendants_of(child))]


def end_rank(pid: int) -> None:
    """Only a rank that runs a command leads a process group. Some of what it started may have left that."""
    if os.getpgid(pid) != pid:
        os.kill(pid, signal.SIGKILL)
        return
    for other in descendants_of(pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(other, signal.SIGKILL)
    os.killpg(pid, signal.SIGKILL)


def fork_on_request(control: socket.socket, framework: Callable[[], rankdiff_rank.Framework]) -> NoReturn:
    while True:
        request, _ = wire.receive(control)
        if request["do"] == "fork":
            if request["with_compiler"] and compiler_modules:
                warm(compiler_modules)
                compiler_modules.clear()
                gc.freeze()
            wire.send(control, {"pid": fork_rank(control, request, framework)})
        else:
            for pid in request["pids"]:
                end_rank(pid)
            wire.send(control, {"statuses": [os.waitpid(pid, 0)[1] for pid in request["pids"]]})


def main(load: Load) -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    try:
        serve(control, load)
    except (EOFError, ConnectionError):
        # If the harness was killed, nobody else will clean up. The ranks die with this process.
        shutil.rmtree(Path(__file__).parent, ignore_errors=True)
    os._exit(0)
