"""The fork server: imports torch once, then forks a rank whenever the harness asks for one.

Its standard input is a socket to the harness. Its arguments are the user's code, each as ROLE=FILE_OR_MODULE.
"""

from __future__ import annotations

import contextlib
import ctypes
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
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH would leave it out

import rankdiff_patches as patches
import rankdiff_wire as wire

# Modules that cases import lazily. Loading them here makes a new group ten times cheaper.
WARM_MODULES = (
    "torch._dynamo",
    "torch.distributed._functional_collectives",
    "torch.distributed.nn.functional",
    "torch.distributed.tensor",
    "torch.distributed.tensor.experimental",
)
# The same, where torchao is installed.
WARM_FOR_TORCHAO = (
    "torch._inductor.codegen.triton",
    "torch.distributed.fsdp",
    "torchao.float8.float8_tensor_parallel",
)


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


def version_of(package: str) -> str:
    try:
        return str(importlib.import_module(package).__version__)
    except Exception:  # its cases will report the error
        return "unknown"


def count_gpus() -> int:
    """Asks in a child, because a process that has started CUDA cannot fork ranks."""
    import torch

    pid = os.fork()
    if pid == 0:
        count = 0
        try:
            count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        finally:
            os._exit(count)
    return max(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 0)


def loaded_nccl() -> str:
    """The version of the library in this process, which need not be the one that torch was built with."""
    mapped = [line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    code = ctypes.c_int()
    for path in [path for path in mapped if "/libnccl.so" in path or "/libtorch_cuda.so" in path]:
        with contextlib.suppress(OSError, AttributeError):
            ctypes.CDLL(path).ncclGetVersion(ctypes.byref(code))
            return f"{code.value // 10000}.{code.value // 100 % 100}.{code.value % 100}"
    return ""


def load_user_code(arguments: list[str]) -> wire.Header:
    import rankdiff_user as user

    if arguments:  # as under `python -m`, but only now, so that a torch checkout cannot shadow the build
        sys.path.insert(0, str(Path.cwd()))
    facts: wire.Header = {}
    for number, argument in enumerate(arguments):
        role, _, spec = argument.partition("=")
        try:
            preload(spec, number)
        except (Exception, SystemExit) as error:
            if role != "cases":
                raise UnusableError(f"the {role} {spec} failed ({describe(error)})") from error
            user.load_errors.append(
                RuntimeError(f"it exits with {error.code}") if isinstance(error, SystemExit) else error
            )
            facts["user_problem"] = f"{spec} failed ({describe(error)})"
    if any(argument.startswith("patch=") for argument in arguments):
        facts["replacements"] = patches.replacements()
    return {**facts, "user_cases": user.case_ids()}


def load(user_code: list[str]) -> wire.Header:
    try:
        import torch
        import torch.distributed as dist
    except Exception as error:
        raise UnusableError(f"it cannot import torch ({describe(error)})") from error
    if not dist.is_available():
        raise UnusableError("its torch was built without torch.distributed")

    facts = load_user_code(user_code)
    packages = {name: version_of(name) for name in ["torchao"] if importlib.util.find_spec(name)}
    for name in WARM_MODULES + (WARM_FOR_TORCHAO if packages else ()):
        with contextlib.suppress(Exception):  # a case that needs the module will report the error
            importlib.import_module(name)
    if torch.cuda.is_initialized():
        raise UnusableError("a preload or torchao started CUDA, after which ranks cannot be forked")

    backends = {"gloo": dist.is_gloo_available(), "nccl": dist.is_nccl_available()}
    return {
        **facts,
        "version": str(torch.__version__),
        "commit": torch.version.git_version or "",
        "python": platform.python_version(),
        "packages": packages,
        "backends": [name for name, present in backends.items() if present],
        "gpus": count_gpus(),
        "nccl": loaded_nccl(),
    }


def fork_rank(control: socket.socket, request: wire.Header) -> int:
    import rankdiff_rank

    _, (channel, log), _, _ = socket.recv_fds(control, 1, 2)
    parent = os.getpid()
    pid = os.fork()
    if pid == 0:
        try:
            control.close()
            os.dup2(log, 1)
            os.dup2(log, 2)
            os.set_inheritable(channel, False)
            rankdiff_rank.serve(socket.socket(fileno=channel), request, parent)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    os.close(channel)
    os.close(log)
    return pid


def serve(control: socket.socket) -> None:
    try:
        wire.send(control, load(sys.argv[1:]))
    except UnusableError as error:
        wire.send(control, {"problem": str(error)})
        return
    importlib.import_module("rankdiff_rank")
    sys.stdout.flush()
    gc.freeze()  # so that the ranks' collectors leave the shared pages alone
    while True:
        request, _ = wire.receive(control)
        if request["do"] == "fork":
            wire.send(control, {"pid": fork_rank(control, request)})
        else:
            for pid in request["pids"]:
                os.kill(pid, signal.SIGKILL)
            wire.send(control, {"statuses": [os.waitpid(pid, 0)[1] for pid in request["pids"]]})


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    # Importing torch._dynamo makes this folder, which would otherwise outlive the run.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(Path(__file__).parent / "inductor"))
    try:
        serve(control)
    except (EOFError, ConnectionError):
        # If the harness was killed, nobody else will clean up. The ranks die with this process.
        shutil.rmtree(Path(__file__).parent, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
