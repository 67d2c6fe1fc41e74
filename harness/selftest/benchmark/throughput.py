"""Times the same cases through rankdiff, through a bare loop on live ranks, and with one spawn a case."""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from measure import PROGRAM, Cost, cost_of

HERE = Path(__file__).parent
BARE_RANKS = HERE / "bare_ranks.py"
MOST_OPERATOR_CASES = 1500
SPAWNS = 5


def passes_in(run: Path) -> list[str]:
    """In the order in which they ran, so that cases on one mesh come together."""
    results = map(json.loads, (run / "results.jsonl").read_text().splitlines())
    return [r["case"] for r in results if r["status"] == "pass"]


def selection_for(world: int, seeds: int, folder: Path) -> list[str]:
    selection = ["redistribute/order=1/compile=none", "--world", str(world), "--tier", "nightly"]
    if seeds == 1:
        return selection
    listed = subprocess.check_output([PROGRAM, "list", *selection], text=True).split()
    ids = [re.sub(r"/seed=\d+", "", case) + f"/seed={seed}" for case in listed for seed in range(seeds)]
    (folder / "cases.toml").write_text(f"cases = {json.dumps(ids)}")
    return ["--config", str(folder / "cases.toml")]


def share_of_harness(cost: Cost) -> str:
    return f"The harness uses {cost.own_cpu / (cost.own_cpu + cost.others_cpu):.1%} of the CPU time."


def compare_operators(python: str, world: int, folder: Path) -> None:
    """A first run, which is not timed, logs the calls for the bare loop."""
    listed = subprocess.check_output([PROGRAM, "list", "operator", "--world", str(world)], text=True).split()
    plain = [case for case in listed if not re.search("/(compile|form|before)=", case)]
    (folder / "cases.toml").write_text(
        f"cases = {json.dumps(plain[:: -(-len(plain) // MOST_OPERATOR_CASES)])}"
    )
    run: list[object] = [PROGRAM, "run", "--config", folder / "cases.toml", "--backend", "gloo"]
    run += ["--python", python, "--shrink", "0"]
    os.environ["CALL_LOG"] = str(folder)
    cost_of(*run, "--preload", HERE / "call_log.py", "--out", folder / "logged", allowed=(0, 1))
    ours = cost_of(*run, "--out", folder / "run", allowed=(0, 1))
    cases = passes_in(folder / "run")
    (folder / "all").write_text("\n".join(cases))
    loop = cost_of(python, "-B", HERE / "bare_operators.py", world, folder, folder / "all")
    print(
        f"{world} ranks, {len(cases)} passes. Cases a second: rankdiff {len(cases) / ours.seconds:.0f}, "
        f"bare loop {len(cases) / loop.seconds:.0f} ({loop.seconds / ours.seconds:.2f}x). "
        f"{share_of_harness(ours)}",
        flush=True,
    )


def compare(python: str, world: int, seeds: int, folder: Path) -> None:
    selection = [*selection_for(world, seeds, folder), "--backend", "gloo"]
    ours = cost_of(PROGRAM, "run", *selection, "--python", python, "--out", folder / "run", allowed=(0, 1))
    cases = passes_in(folder / "run")
    (folder / "all").write_text("\n".join(cases))
    (folder / "some").write_text("\n".join(cases[:: -(-len(cases) // SPAWNS)]))
    rate = len(cases) / ours.seconds
    loop = len(cases) / cost_of(python, BARE_RANKS, "loop", world, folder / "all").seconds
    spawn = SPAWNS / cost_of(python, BARE_RANKS, "spawn", world, folder / "some").seconds
    print(
        f"{world} ranks, {len(cases)} passes. Cases a second: rankdiff {rate:.0f}, bare loop {loop:.0f} "
        f"({rate / loop:.2f}x), one spawn a test {spawn:.3f} ({rate / spawn:.0f}x). "
        f"{share_of_harness(ours)}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="an interpreter with torch 2.13 or later")
    parser.add_argument("--suite", choices=["redistribute", "operator"], default="redistribute")
    parser.add_argument("--world", type=int, nargs="+", default=[2, 4])
    parser.add_argument(
        "--seeds", type=int, default=1, help="take each case with this many, for a longer run"
    )
    options = parser.parse_args()
    for size in options.world:
        with tempfile.TemporaryDirectory() as scratch:
            if options.suite == "operator":
                compare_operators(options.python, size, Path(scratch))
            else:
                compare(options.python, size, options.seeds, Path(scratch))
