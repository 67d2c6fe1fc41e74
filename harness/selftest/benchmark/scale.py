"""Times diff, merge and report on 100,000 and on a million results, and the listing of the full tier.

The results are those of a real run, repeated under other seeds, so that they keep its mix of failures.
"""

from __future__ import annotations

import argparse
import collections
import itertools
import json
import re
import tempfile
from pathlib import Path

from measure import PROGRAM, Cost, cost_of

SHARDS = 4


def write_run(real: Path, folder: Path, size: int, failures: int, shard: int | None = None) -> Path:
    report = json.loads((real / "report.json").read_text())
    lines = (real / "results.jsonl").read_text().splitlines()
    # In this suite another seed is another module tree, which the result would not fit.
    lines = [line for line in lines if not json.loads(line)["case"].startswith("names/")]
    lines += (failures - 1) * [line for line in lines if json.loads(line)["status"] in ("mismatch", "error")]
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    folder.mkdir()
    with (folder / "results.jsonl").open("w") as file:
        for number, line in zip(range(size), itertools.cycle(lines)):
            if shard is None or number % SHARDS == shard:
                result = json.loads(line)
                result["case"] = re.sub(r"/seed=\d+", "", result["case"]) + f"/seed={number}"
                if result["status"] == "mismatch":  # other values would be wrong
                    result["detail"] = result["detail"].replace("(0x", f"(0x{number:x}")
                counts[result["cell"], result["status"]] += 1
                file.write(json.dumps(result) + "\n")
    for cell in report["cells"]:
        cell["counts"] = {status: counts[cell["id"], status] for status in cell["counts"]}
    if shard is not None:
        report["shard"] = {
            "index": shard + 1,
            "count": SHARDS,
            "whole": "",
            "scope": "",
            "preloads": [],
            "patches": [],
        }
    (folder / "report.json").write_text(json.dumps(report))
    return folder


def measure(real: Path, size: int, failures: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = write_run(real, folder / "run", size, failures)
        shards = [write_run(real, folder / str(shard), size, failures, shard) for shard in range(SHARDS)]
        return {
            "diff": cost_of(PROGRAM, "diff", run, run),
            "merge": cost_of(PROGRAM, "merge", *shards, "--out", folder / "merged"),
            "report": cost_of(PROGRAM, "report", run, run, "--out", folder / "site"),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run directory of one build, whose exit code was 0")
    parser.add_argument("--failures", type=int, default=1, help="take each failure so many times as often")
    options = parser.parse_args()
    small, large = (measure(options.run, size, options.failures) for size in (100_000, 1_000_000))
    for command, cost in large.items():
        print(
            f"{command}: {small[command].own_cpu:.1f} s, then {cost.own_cpu:.1f} s of CPU time "
            f"({cost.own_cpu / small[command].own_cpu:.1f}x); {cost.megabytes:.0f} MB",
            flush=True,
        )
    for tier in ("nightly", "full"):
        listing = cost_of(PROGRAM, "list", "--tier", tier, "--world", "2,3")
        print(f"list --tier {tier}: {listing.own_cpu:.0f} s; {listing.megabytes:.0f} MB")
