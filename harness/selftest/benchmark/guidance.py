"""Counts the lines that the search enters beyond smoke, with and without its guidance, in equal time.

Both draw from the same generators. Without guidance, the harness is told of no line, so it has no parents,
and draws fresh cases from every suite alike. The two searches of a seed run side by side.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM

CASE_LOG = Path(__file__).parent / "case_log.py"


def start(python: str, run: Path, seconds: int, *flags: str, guided: bool = True) -> subprocess.Popen[bytes]:
    environment = {**os.environ, "CASE_LOG": f"{run}.log", **({} if guided else {"HIDE_LINES": "1"})}
    command = [PROGRAM, "run", "--python", python, "--backend", "gloo", "--preload", str(CASE_LOG)]
    command += ["--shrink", "0", "--out", str(run), "--for", f"{seconds}s", *flags]
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def lines_of(run: Path, process: subprocess.Popen[bytes]) -> set[str]:
    if process.wait() > 1:
        raise SystemExit(f"this failed: {process.args!r}")
    entries = map(json.loads, Path(f"{run}.log").read_text().splitlines())
    return {place for entry in entries for place in entry["places"] if ":+" in place}


def copy_to_resume(tier: Path, run: Path, seed: int, guided: bool) -> None:
    shutil.copytree(tier, run)
    report = json.loads((run / "report.json").read_text())
    report["started"] = f"2000-01-{seed:02}T00:00:00Z"  # it seeds the search, and leaves the tier as it is
    (run / "report.json").write_text(json.dumps(report))
    if not guided:
        results = map(json.loads, (tier / "results.jsonl").read_text().splitlines())
        (run / "results.jsonl").write_text("".join(json.dumps({**r, "entered": []}) + "\n" for r in results))


def compare(python: str, seconds: int, seeds: int, folder: Path) -> None:
    tier = folder / "tier"
    in_tier = lines_of(tier, start(python, tier, 1))
    print(f"smoke enters {len(in_tier)} lines", flush=True)
    totals = {True: 0, False: 0}
    for seed in range(1, seeds + 1):
        runs = {guided: folder / f"{seed}-{guided}" for guided in totals}
        for guided, run in runs.items():
            copy_to_resume(tier, run, seed, guided)
        processes = {
            guided: start(python, run, seconds, "--resume", "--jobs", "1", guided=guided)
            for guided, run in runs.items()
        }
        new = {guided: len(lines_of(run, processes[guided]) - in_tier) for guided, run in runs.items()}
        print(f"seed {seed}: {new[True]} new lines with guidance, {new[False]} without", flush=True)
        totals = {guided: total + new[guided] for guided, total in totals.items()}
    print(f"guidance gives {totals[True] / max(totals[False], 1):.2f} times the new lines")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter of Python 3.12 or later, with torch")
    parser.add_argument("--seconds", type=int, default=120, help="of each search")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options.python, options.seconds, options.seeds, Path(scratch))
