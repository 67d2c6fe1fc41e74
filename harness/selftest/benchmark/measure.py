"""Runs a command, and says what it cost."""

from __future__ import annotations

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

PROGRAM = os.environ.get("RANKDIFF", str(Path(__file__).parents[3] / "build/release/rankdiff"))


@dataclass
class Cost:
    seconds: float
    own_cpu: float
    others_cpu: float  # that of the processes under it
    megabytes: float  # the most that any one of them held


def cost_of(*command: object, allowed: tuple[int, ...] = (0,)) -> Cost:
    began = time.monotonic()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.monotonic() - began
        fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in allowed:
        raise SystemExit(f"this failed: {' '.join(map(str, command))}")
    user, system, others_user, others_system = (
        int(field) / os.sysconf("SC_CLK_TCK") for field in fields[11:15]
    )
    return Cost(seconds, user + system, others_user + others_system, usage.ru_maxrss * 1024 / 1e6)
