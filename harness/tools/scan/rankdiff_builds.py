"""Talks to the resolver of one build, and outlives it when an import kills it."""

from __future__ import annotations

import contextlib
import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any

from rankdiff_terms import ANSWER_MARK
from rankdiff_values import Torch

HERE = Path(__file__).resolve().parent
PATIENCE = 300  # seconds for one answer; the first import of a large build from a slow disk takes minutes


Fact = dict[str, Any]
UNKNOWN_FACT: Fact = {"state": "unknown"}

# Prints where a top-level name is installed. Finding it imports nothing.
LOCATE = """
import sys
sys.path[:] = [each for each in sys.path if each]
import importlib.util, json
spec = importlib.util.find_spec(sys.argv[1])
print(json.dumps(list(spec.submodule_search_locations or [spec.origin])))
"""


def output_of(*command: str) -> str:
    try:
        done = subprocess.run(
            command,
            env=environment([], {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").strip().rpartition("\n")[2] if done.returncode == 0 else ""


def python_version(python: str) -> int:
    text = output_of(python, "-I", "-S", "-c", "import sys; print(sys.hexversion)")
    return int(text) if text.isdigit() else 0


def locate(name: str, pythons: list[str]) -> list[str]:
    """The files or folders of an installed package, from the first build that has it."""
    top, *steps = name.split(".")
    for python in pythons:
        try:
            places = json.loads(output_of(python, "-B", "-c", LOCATE, top))
        except ValueError:
            continue
        paths = [Path(place, *steps) for place in places if place and Path(place).is_absolute()]
        found = [each for path in paths for each in (path, Path(f"{path}.py")) if each.exists()]
        if found:
            return list(map(str, found))
    return []


def environment(scanned: list[str], variables: dict[str, str]) -> dict[str, str]:
    """Without what would put the scanned code, or its `sitecustomize`, within an import's reach."""

    def is_safe(entry: Path) -> bool:
        near = any(entry.is_relative_to(path) or Path(path).is_relative_to(entry) for path in scanned)
        return (entry / "torch/version.py").exists() or not (near or entry == Path.cwd())

    given = {**os.environ, **variables}
    named = filter(None, given.get("PYTHONPATH", "").split(os.pathsep))
    entries = [Path(os.path.realpath(entry)) for entry in named]
    return {
        **given,
        "PYTHONPATH": os.pathsep.join(str(entry) for entry in entries if is_safe(entry)),
        "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
        "OMP_NUM_THREADS": "1",
    }


class Build:
    def __init__(self, python: str, scanned: list[str], variables: dict[str, str]) -> None:
        self.variables = variables
        self.python = str(Path(python).absolute()) if os.sep in python else python
        self.scanned = [os.path.realpath(path) for path in scanned]
        self.facts: dict[tuple[str, tuple[str, ...]], Fact] = {}
        self.about: dict[str, Any] = {"version": "", "commit": "", "python": "", "packages": {}}
        self.hardware: object = None
        self.peers: list[Build] = []  # all usable builds of the scan
        self.process: subprocess.Popen[bytes] | None = None
        self.send("greet")  # torch loads while the sources are parsed

    def send(self, *question: object) -> None:
        with contextlib.suppress(OSError):  # then no answer comes
            self.process = self.process or subprocess.Popen(
                [self.python, "-B", str(HERE / "rankdiff_resolver.py"), *self.scanned],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=HERE,
                env=environment(self.scanned, self.variables),
            )
            assert self.process.stdin
            self.process.stdin.write(b"%s\n" % json.dumps(question).encode())
            self.process.stdin.flush()

    def receive(self) -> Any:
        """None if the resolver has no answer, or died. The next question starts another."""
        output, text = self.process.stdout if self.process else None, b""
        while output and select.select([output], [], [], PATIENCE)[0]:
            if not (more := os.read(output.fileno(), 1 << 16)):
                break
            text += more
            if text.endswith(b"\n") and ANSWER_MARK in text:
                return json.loads(text.rpartition(ANSWER_MARK)[2])
        self.close()
        return None

    def ask(self, *question: object) -> Any:
        self.send(*question)
        return self.receive()

    def await_greeting(self) -> None:
        started = self.process is not None
        problem = (
            "its Python died or hung while importing torch" if started else f"{self.python} cannot be run"
        )
        self.about.update(self.receive() or {"problem": problem})
        self.hardware = self.about.pop("hardware", None)

    def look(self, thing: Torch) -> Fact:
        key = (thing.module, thing.steps)
        if key not in self.facts:
            self.facts[key] = self.first_look(thing)
        return self.facts[key]

    def has(self, thing: Torch) -> bool:
        return bool(self.look(thing)["state"] == "present")

    def first_look(self, thing: Torch) -> Fact:
        # The owner goes first, so that a module that kills the resolver does so once.
        owner = (
            Torch(thing.module, thing.steps[:-1]) if thing.steps else Torch(thing.module.rpartition(".")[0])
        )
        if owner.module and self.look(owner)["state"] != "present":
            return self.look(owner)
        if thing.steps and thing.steps[-1] in Torch.INSIDE:
            return {"state": "present", "kind": "instance"}
        return self.ask("look", thing.module, thing.steps) or UNKNOWN_FACT

    def close(self) -> None:
        if self.process:
            self.process.kill()
            with contextlib.suppress(OSError), self.process:
                self.process = None
