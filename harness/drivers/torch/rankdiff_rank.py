"""One rank: joins its group, then runs the programs that the harness sends and reports what they left."""

from __future__ import annotations

import contextlib
import ctypes
import faulthandler
import importlib.util
import inspect
import linecache
import os
import signal
import socket
import sys
import threading
import traceback
import warnings
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

import rankdiff_tensors as tensors
import rankdiff_wire as wire
from rankdiff_patches import place_of

Namespace = dict[str, Any]

PR_SET_PDEATHSIG = 1
M_PERTURB = -6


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
    torch.set_num_threads(1)


def abort_on_request() -> None:
    """The main thread may be stuck in CUDA, where no Python signal handler runs."""
    signal.sigwait([signal.SIGUSR2])
    with contextlib.suppress(Exception):
        dist.distributed_c10d._abort_process_group()
    os._exit(1)


def prepare_gpu(device: torch.device) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])  # before CUDA starts its threads
    threading.Thread(target=abort_on_request, daemon=True).start()
    torch.cuda.set_device(device)
    torch.backends.cudnn.allow_tf32 = False
    matmul = torch.backends.cuda.matmul
    matmul.allow_tf32 = False
    matmul.allow_fp16_reduced_precision_reduction = False
    matmul.allow_bf16_reduced_precision_reduction = False


def join_group(request: wire.Header) -> Namespace:
    os.environ.update(request["environment"])
    rank, world = request["rank"], request["world"]
    device = torch.device("cpu")
    if request["backend"] == "nccl":
        device = torch.device("cuda", request["gpu"])
        prepare_gpu(device)
    store = dist.FileStore(request["store"], world)
    dist.init_process_group(request["backend"], store=store, rank=rank, world_size=world)
    return {"torch": torch, "dist": dist, "rank": rank, "world": world, "device": device, "store": store}


def execute(source: str, name: str, namespace: Namespace) -> None:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)  # for tracebacks
    exec(compile(source, name, "exec"), namespace)


def require(need: str, namespace: Namespace) -> None:
    """`need` is a dotted name, and may be followed by a keyword that it must take: "dist.send group_dst"."""
    name, _, keyword = need.partition(" ")
    try:
        found = eval(name, namespace)
    except AttributeError as error:
        raise MissingError(f"the build has no {name}") from error
    if keyword:
        parameters = inspect.signature(found).parameters
        if keyword not in parameters and all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
            raise MissingError(f"the build's {name} takes no {keyword}")


def lack_behind(error: Exception) -> str:
    """What the machine lacks, if that is all that the exception says."""
    if "Numpy is not available" in str(error) and importlib.util.find_spec("numpy") is None:
        return "torch needs numpy for them; install it in the build"
    if "No working C++ compiler" in str(error):
        return "torch.compile needs a C++ compiler for them; install g++"
    if "only supported on CUDA devices with compute capability" in str(error):
        return "the GPU has no fp8 gemm"
    return ""


def report_exception(error: BaseException) -> wire.Header:
    # torch's logger can raise while it handles the real exception, so the cause is the first of the chain.
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) is not None and earlier not in chain:
        chain.append(earlier)
    first = chain[-1]
    frames = traceback.extract_tb(first.__traceback__)
    message = str(first) or (f"in {frames[-1].name}" if frames else "")
    return {
        "outcome": "raised",
        "accident": isinstance(first, (AttributeError, ImportError, NameError)),
        "cause": f"{type(first).__name__}: {message}",
        "origin": "".join(f"{f.name} ({Path(f.filename).name}:{f.lineno})" for f in frames[-1:]),
        "place": place_of(chain[::-1]),
        "text": "".join(traceback.format_exception(type(error), error, error.__traceback__)),
    }


class Rank:
    def __init__(self, request: wire.Header) -> None:
        self.base = join_group(request)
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
            if (error.name or "").partition(".")[0] not in ("torch", "torchao"):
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
            tensors.bind(request["buffers"], block, namespace)
            execute(request["body"], "<case>", namespace)
            if namespace["device"].type == "cuda":
                torch.cuda.synchronize()  # on every stream, so that a late error is this case's
            values, storage = tensors.observe(request["observe"], namespace)
        except MissingError as error:
            return {"outcome": "missing", "cause": str(error)}, b""
        except Exception as error:
            if lacking := lack_behind(error):
                return {"outcome": "lacking", "cause": lacking}, b""
            values, storage = tensors.salvage(request["observe"], namespace)
            reply = {**report_exception(error), "values": values}
            reply["accident"] |= not namespace  # the set-up failed, so the call was never made
            return reply, storage
        finally:
            namespace.clear()
        return {"outcome": "returned", "values": values}, storage


def serve(channel: socket.socket, request: wire.Header, parent: int) -> None:
    prepare_process(parent)
    try:
        rank = Rank(request)
    except Exception as error:
        wire.send(channel, report_exception(error))
        return
    wire.send(channel, {"outcome": "idle"})
    with contextlib.suppress(EOFError):
        while True:
            wire.send(channel, *rank.run(*wire.receive(channel)))
