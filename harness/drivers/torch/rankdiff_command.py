"""Runs a [[command]] of the config as a child of each rank, which watches it as torchrun's agent would."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch.distributed as dist

from rankdiff import CASES
from rankdiff_program import CannotJudgeError, ChildError
from rankdiff_rank import PR_SET_PDEATHSIG

PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_FOLLOW = 5  # what the other ranks get to end by themselves, once one has failed
LAST_BYTES = 6000
EXCEPTION = re.compile(r"^(?:\[rank\d+\]: |E +)?((?:\w+\.)*\w*(?:Error|Exception)(?:: .*)?)$", re.MULTILINE)
FAILED_TEST = re.compile(r"^(?:FAILED|ERROR) (\S+)", re.MULTILINE)
LOST_PEER = re.compile(r"Connection (closed|reset) by peer|remote process exited")


@dataclass
class Command:
    name: str
    words: list[str]  # what follows `python`
    world: int
    timeout: float
    folder: str


COMMANDS: dict[str, Command] = {}


def add_commands(arguments: list[str]) -> None:
    """From those of the fork server. Raises ValueError for one that cannot be run."""
    for text in (argument.partition("=")[2] for argument in arguments if argument.startswith("command=")):
        name, run, world, timeout, folder = json.loads(text)
        try:
            words = shlex.split(run)
        except ValueError as error:
            raise ValueError(f"the command {name} cannot be read: {error}") from error
        if not (words[0].startswith("-") or Path(folder, words[0]).exists()):
            raise ValueError(f"the command {name} has no script '{words[0]}' in {folder}")
        if name in CASES:
            raise ValueError(f"a function and a command are both called {name}")
        COMMANDS[name] = Command(name, words, world, timeout, folder)


def _start(command: Command, backend: str) -> subprocess.Popen[bytes]:
    # The fork server ends all that descends from a rank with a group of its own. Orphans stay below the rank.
    os.setpgid(0, 0)
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if backend == "gloo" else {}
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    child = subprocess.Popen(
        [sys.executable, "-B", "-u", "-X", "faulthandler", *command.words],
        cwd=command.folder,
        env={**os.environ, **hidden, "RANKDIFF_BACKEND": backend},
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
    )

    def show_stack(*_: object) -> None:
        """The harness asks a rank that hangs for its stack, and waits for as long as the rank is busy."""
        if child.returncode is not None:
            return
        resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        os.kill(child.pid, signal.SIGABRT)
        while True:
            pass

    faulthandler.unregister(signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, show_stack)
    return child


def _watch(child: subprocess.Popen[bytes], store: dist.Store) -> int | None:
    """Its exit code, or None if it was ended because another rank had failed."""
    deadline = float("inf")
    while child.poll() is None and time.monotonic() < deadline:
        if store.check(["rankdiff/failed"]):
            deadline = min(deadline, time.monotonic() + SECONDS_TO_FOLLOW)
        time.sleep(0.05)
    code = child.poll()
    child.kill()
    return code


def _last_output() -> str:
    return os.pread(1, LAST_BYTES, max(os.fstat(1).st_size - LAST_BYTES, 0)).decode(errors="replace")


def _cause_of(code: int, output: str) -> str:
    ending = f"exits with {code}" if code > 0 else f"was killed by {signal.Signals(-code).name}"
    return ": ".join([*FAILED_TEST.findall(output)[:1], *EXCEPTION.findall(output)[-1:]]) or f"it {ending}"


def run_command(command: Command, backend: str, store: dist.Store, hosted: dist.TCPStore | None) -> None:
    keys_at_first = hosted.num_keys() if hosted is not None else 0
    code = _watch(_start(command, backend), store)
    output = _last_output()
    is_own_failure = bool(code) and not LOST_PEER.search(output)
    if code:
        store.set("rankdiff/failed", "")
    store.add("rankdiff/own failures", int(is_own_failure))
    store.add("rankdiff/ended", 1)
    while store.add("rankdiff/ended", 0) < command.world:
        time.sleep(0.05)
    if code and (is_own_failure or store.add("rankdiff/own failures", 0) == 0):
        raise ChildError(_cause_of(code, output), output)
    is_unmet = hosted is not None and command.world > 1 and hosted.num_keys() == keys_at_first
    if is_unmet and not store.check(["rankdiff/failed"]):
        raise CannotJudgeError(
            f"the command {command.name} never met its other ranks at MASTER_ADDR, so it ran undistributed; "
            "make it start a process group, or give it world = 1"
        )
