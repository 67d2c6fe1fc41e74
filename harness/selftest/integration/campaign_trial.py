"""One run of the fault campaign: the faults, and what must hold after them."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import local_index
from support import PRELOADS, PROGRAM, outcomes, processes_naming, python_of

FLAGS = ["--backend", "gloo", "--shrink", "0", "--preload", PRELOADS / "sabotage.py"]
MOST_SECONDS = 300
SABOTAGE = signal.SIGRTMIN + 1
RANK_FAULTS = {
    "a rank is killed": [signal.SIGKILL, signal.SIGSEGV, signal.SIGABRT],
    "a rank is stopped": [signal.SIGSTOP],
    "a rank exits with 0": [SABOTAGE],
    "a rank floods stdout": [SABOTAGE + 1, SABOTAGE + 2],
    "a rank sends a broken frame": [SABOTAGE + 3, SABOTAGE + 4, SABOTAGE + 5, SABOTAGE + 6],
}


def children_of(pid):
    found = []
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            found += map(int, (task / "children").read_text().split())
    return found


def set_link(state):
    """That of the campaign's own network namespace."""
    subprocess.run(["ip", "link", "set", "lo", state], check=True)


class Trial:
    """One disturbed run, in a folder of its own."""

    cases = ("collective/op=all_reduce", "--world", "2,3")
    kinds = ("ranks", "server", "harness", "disk", "link", "install", "cache", "folder_shared")
    repeats = 3
    timeout = "6"

    @classmethod
    def undisturbed(cls, *arguments):
        """The run that the others are held against."""
        trial = Trial(*arguments)
        trial.cases = cls.cases
        return trial

    def __init__(self, folder, seed, expected, injected):
        self.folder, self.draw, self.expected, self.injected = folder, random.Random(seed), expected, injected
        self.build = ["--python", python_of(local_index.BORROWED)]
        self.scratch, self.out = folder / "tmp", folder / "run"
        self.log = folder.with_suffix(".log")
        self.processes, self.longest = [], 0
        folder.mkdir()

    def start(self, *more, out=None):
        self.scratch.mkdir(exist_ok=True)
        command = [PROGRAM, "run", *self.cases, *FLAGS, "--timeout", self.timeout, *self.build]
        command += [*self.placing(out), *more]
        with self.log.open("a") as log:
            environment = {**os.environ, "TMPDIR": str(self.scratch)}
            self.processes.append(subprocess.Popen(command, stdout=log, stderr=log, env=environment))
        self.began = time.monotonic()
        return self.processes[-1]

    def placing(self, out):
        return ["--out", out or self.out]

    def done(self):
        results = self.out / "results.jsonl"
        return results.read_bytes().count(b"\n") if results.exists() else 0

    def reach(self, process, condition):
        """False if the run has ended first."""
        count, moved = self.done(), time.monotonic()
        while process.poll() is None and not condition():
            if time.monotonic() > moved + MOST_SECONDS:
                assert self.done() != count, "it is wedged"
                count, moved = self.done(), time.monotonic()
            time.sleep(0.003)
        return process.poll() is None

    def warm_up(self, process):
        """Waits for the part of the run that the faults are for."""

    def midway(self, process):
        self.warm_up(process)
        count = self.done() + self.draw.randrange(1, len(self.expected) * 3 // 4)
        assert self.reach(process, lambda: self.done() >= count), "it ended before the fault"

    def judge(self, process, out=None):
        out = out or self.out
        self.reach(process, lambda: False)
        self.longest = max(self.longest, time.monotonic() - self.began)
        seen = outcomes(out) if (out / "results.jsonl").exists() else {}
        seen = self.of_tier(seen)
        assert not [key for key in seen if seen[key][0] == "pass" and seen[key] != self.expected[key]], (
            "a false pass"
        )
        assert process.returncode != 0 or seen == self.expected, "it is green without every result"
        assert process.returncode in (0, 2, 3, -signal.SIGKILL), f"a false alarm: exit {process.returncode}"

    def of_tier(self, seen):
        return seen

    def await_tidiness(self):
        deadline = time.monotonic() + 60
        while left := processes_naming(self.folder) + [
            f for f in self.scratch.iterdir() if not self.is_uvs(f)
        ]:
            assert time.monotonic() < deadline, f"it left {left}"
            time.sleep(0.05)

    def resume(self):
        self.await_tidiness()
        resumed = self.start("--resume")
        self.judge(resumed)
        assert resumed.returncode == 0, "--resume did not mend it"
        assert json.loads((self.out / "report.json").read_text())["complete"]
        assert not list(self.out.glob("*.new"))

    @staticmethod
    def is_uvs(file):
        """uv keeps an empty lock file for each interpreter."""
        return file.match("uv-*.lock")

    def ranks(self):
        process = self.start("--jobs", "1")
        self.warm_up(process)
        faults = self.draw.sample([*RANK_FAULTS] * self.repeats, self.repeats * len(RANK_FAULTS))
        gap, count = len(self.expected) // (len(faults) + 3), 0
        for fault in faults:
            # Two results apart, so that no case is hit at each of its attempts.
            count = self.done() + self.draw.randint(2, gap)
            while self.reach(process, lambda count=count: self.done() >= count):
                ranks = [rank for server in children_of(process.pid) for rank in children_of(server)]
                with contextlib.suppress(ProcessLookupError, IndexError):
                    os.kill(self.draw.choice(ranks), self.draw.choice(RANK_FAULTS[fault]))
                    self.injected[fault] += 1
                    break
        self.judge(process)
        self.resume()

    def server(self):
        self.midway(process := self.start())
        servers = set(children_of(process.pid)) & set(processes_naming("rankdiff_server"))
        os.kill(min(servers), signal.SIGKILL)
        self.injected["the fork server is killed"] += 1
        self.judge(process)
        self.resume()

    def harness(self):
        process = self.start()
        if self.draw.random() < 0.3:  # while the build is starting
            time.sleep(self.draw.uniform(0.3, 2))
        else:
            self.midway(process)
        process.kill()
        self.injected["the harness is killed"] += 1
        self.judge(process)
        self.resume()

    def disk(self):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", self.folder], check=True)
        try:
            self.midway(process := self.start())
            with contextlib.suppress(OSError):
                (self.folder / "ballast").write_bytes(bytes(32 << 20))
            self.injected["the disk is full"] += 1
            self.judge(process)
            (self.folder / "ballast").unlink()
            self.resume()
        finally:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def link(self):
        self.midway(process := self.start())
        set_link("down")
        self.injected["the link is cut"] += 1
        back = time.monotonic() + self.draw.choice([1, 5, MOST_SECONDS])
        try:
            self.reach(process, lambda: time.monotonic() > back)
        finally:
            set_link("up")
        self.judge(process)
        self.resume()

    @contextlib.contextmanager
    def empty_cache(self):
        local_index.publish(self.folder / "index", local_index.BORROWED)
        self.build = ["--build", f"torch --index-url {(self.folder / 'index').as_uri()}"]
        with pytest.MonkeyPatch.context() as patch:
            local_index.isolate(self.folder, patch)
            yield

    def install(self):
        with self.empty_cache():
            process = self.start()
            self.reach(process, lambda: list(self.folder.glob("cache/builds/*")))
            time.sleep(self.draw.uniform(0, 0.02))
            process.send_signal(self.draw.choice([signal.SIGINT, signal.SIGKILL]))
            self.injected["an install is interrupted"] += 1
            self.judge(process)
            self.resume()

    def cache(self):
        with self.empty_cache():
            first, second = self.start(), self.start(out=self.folder / "other")
            self.injected["two runs share a cache"] += 1
            self.judge(first)
            self.judge(second, self.folder / "other")
            assert (first.returncode, second.returncode) == (0, 0)
            self.resume()

    def folder_shared(self):
        first = self.start()
        time.sleep(self.draw.uniform(0, 2))
        second = self.start()
        self.injected["two runs share an output folder"] += 1
        self.reach(second, lambda: False)
        self.judge(first)
        assert sorted([first.returncode, second.returncode]) == [0, 2]
        self.resume()
