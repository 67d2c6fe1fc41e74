"""Plants each fault in the build that runs this script, and prints the share that smoke and nightly catch.

Exits with 1 unless every fault is proved, smoke catches 95% of them and nightly all.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faults import FAULTS
from planting import Fault

HERE = Path(__file__).resolve().parent
TIERS = ("smoke", "nightly")


@dataclass
class Outcome:
    proved: bool
    tier: str  # the first that catches it, if any
    findings: list[dict[str, Any]]
    case: str = ""  # the shortest of that tier that catches it

    def catches_in(self, tiers: tuple[str, ...], failing_anyway: set[str]) -> bool:
        return self.proved and self.tier in tiers and self.case not in failing_anyway


def new_failures(results: list[dict[str, Any]]) -> set[str]:
    return {
        r["case"]
        for r in results
        if r["status"] not in ("pass", "unsupported", "skipped") and "known" not in r
    }


class Scorer:
    def __init__(self, program: str, folder: Path, shrink: bool) -> None:
        self.program, self.folder, self.shrink = program, folder, shrink
        self.smoke = set(self.listed())  # a selector alone would also take what smoke leaves to nightly

    def listed(self, *arguments: str) -> list[str]:
        """A selector that matches nothing gives no cases."""
        done = subprocess.run(
            [self.program, "list", "--config", str(self.folder / "empty.toml"), *arguments],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0 and "matches no case" not in done.stderr:
            raise RuntimeError(done.stderr)
        return done.stdout.split()

    def run(self, name: str, *arguments: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        out = self.folder / name
        command = [
            self.program,
            "run",
            "--config",
            str(self.folder / "empty.toml"),
            "--python",
            sys.executable,
            "--backend",
            "gloo",
            "--out",
            str(out),
        ]
        done = subprocess.run(
            [*command, "--jobs", "1", *([] if self.shrink else ["--shrink", "0"]), *arguments],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode > 1:
            raise RuntimeError(done.stderr + done.stdout)
        results = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
        return results, json.loads((out / "report.json").read_text())["findings"]

    def passing_on_stock(self, cases: list[str]) -> set[str]:
        results, _ = self.run("stock", *(f"--case={case}" for case in cases))
        return {result["case"] for result in results if result["status"] == "pass"}

    def plant(self, fault: Fault, witness: str, stock_passes: set[str], tiers: list[str]) -> Outcome:
        outcome = Outcome(False, "", [])
        for tier in tiers:
            cases = set(self.listed(fault.selector, "--tier", tier))
            selection = [fault.selector] if cases else []
            if tier == "smoke":
                cases &= self.smoke
                selection = [f"--case={case}" for case in sorted(cases)]
            arguments = [
                "--tier",
                tier,
                "--case",
                witness,
                "--preload",
                f"{HERE}/faults.py:{fault.name}",
                "--timeout",
                "5" if "hangs" in fault.name else "30",
            ]
            results, findings = self.run(f"{fault.name}-{tier}", *selection, *arguments)
            failed = new_failures(results)
            outcome.proved = witness in failed and witness in stock_passes
            outcome.findings = [finding for finding in findings if "known" not in finding]
            if failed & cases:
                outcome.tier, outcome.case = tier, min(sorted(failed & cases), key=len)
                break
        return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these faults")
    parser.add_argument("--rankdiff", default=str(HERE.parents[2] / "build/release/rankdiff"))
    parser.add_argument(
        "--findings", action="store_true", help="also shrink, and print what each fault is reported as"
    )
    parser.add_argument("--only-smoke", action="store_true", help="do not try nightly on what smoke misses")
    options = parser.parse_args()
    tiers = ["smoke"] if options.only_smoke else list(TIERS)
    if unknown := set(options.names) - {fault.name for fault in FAULTS}:
        parser.error(f"there is no fault called {', '.join(sorted(unknown))}")
    faults = [fault for fault in FAULTS if fault.name in options.names or not options.names]

    outcomes = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        (Path(folder) / "empty.toml").touch()
        scorer = Scorer(options.rankdiff, Path(folder), options.findings)
        witnesses = [scorer.listed("--case", fault.witness)[0] for fault in faults]
        stock_passes = scorer.passing_on_stock(witnesses)
        for fault, outcome in zip(
            faults, pool.map(lambda f, w: scorer.plant(f, w, stock_passes, tiers), faults, witnesses)
        ):
            outcomes.append(outcome)
            verdict = (outcome.tier or "SURVIVES") + ("" if outcome.proved else "  NOT PROVED")
            print(f"{fault.name:<54} {fault.dimension:<13}{verdict}  {outcome.case}", flush=True)
            for finding in outcome.findings if options.findings else []:
                print(
                    f"    {finding['title']}\n        {finding['minimal']}  {finding.get('model', '')}",
                    flush=True,
                )
        catching = [f"--case={outcome.case}" for outcome in outcomes if outcome.case]
        failing_anyway = new_failures(scorer.run("catching", *catching)[0]) if catching else set()
        for case in sorted(failing_anyway):
            print(f"{case} fails without its fault too, so it catches nothing")

    shares = []
    for count, tier in enumerate(tiers, 1):
        caught = sum(outcome.catches_in(TIERS[:count], failing_anyway) for outcome in outcomes)
        shares.append(caught / len(faults))
        print(f"{tier} catches {caught} of {len(faults)} ({shares[-1]:.1%})")
    return 0 if shares[0] >= 0.95 and all(share == 1 for share in shares[1:]) else 1


if __name__ == "__main__":
    sys.exit(main())
