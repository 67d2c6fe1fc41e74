"""Prints cases/generate/left_to_nightly.txt. CONTRIBUTING.md says how to make the runs that it reads.

A case stays in smoke if it is cheap, or if it is the cheapest way to something that smoke must have: a line
of the framework, an operator overload, a kind of failure or refusal, a change between builds, a value of a
key, or a planted fault. Further cases stay if they add enough pairs of values for their time.
"""

from __future__ import annotations

import argparse
import collections
import heapq
import itertools
import json
from collections.abc import Hashable
from pathlib import Path
from typing import Any

Result = dict[str, Any]
Offers = dict[str, set[Hashable]]  # what each case would add

CHEAP_SECONDS = 0.012  # of CPU time, over all ranks
NEW_RANK_SECONDS = 0.03
LEAST_PAIRS_A_SECOND = 60
NEEDED = Path(__file__).parent / "needed_by_faults.txt"
CHOSEN_BY_WORTH = ("operator", "sequence")  # their generators keep to their own time
INPUT_KEYS = ("seed=", "shape=")  # nearly every value of these is new


def stable_hash(text: str) -> int:
    """As in cases/model/text.cpp."""
    value = 0xCBF29CE484222325
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def results_in(folder: Path) -> list[Result]:
    results = map(json.loads, (folder / "results.jsonl").read_text().splitlines())
    return [result for result in results if result["status"] != "skipped" and not result.get("searched")]


def suite_of(case: str) -> str:
    return case.partition("/")[0]


def value_in(case: str, key: str) -> str:
    return case.partition(f"/{key}=")[2].partition("/")[0]


def read_log(log: Path, results: dict[str, Result]) -> tuple[dict[str, float], Offers]:
    """A rank's first case is slow for being the first, so that is charged to the failures that cause it."""
    seconds: dict[str, float] = collections.defaultdict(float)
    lines: Offers = collections.defaultdict(set)
    for entry in map(json.loads, log.read_text().splitlines()):
        discount = min(NEW_RANK_SECONDS, entry["seconds"] * 0.8) if entry["is_first"] else 0
        seconds[entry["case"]] += entry["seconds"] - discount
        lines[entry["case"]].update(entry["places"])
    for case, result in results.items():
        if result["status"] not in ("pass", "unsupported"):
            seconds[case] += NEW_RANK_SECONDS * int(result["cell"].rpartition("w")[2])
    return seconds, lines


def settings_of(case: str) -> list[str]:
    return [setting for setting in case.split("/")[1:] if not setting.startswith(INPUT_KEYS)]


def needs_met_by(result: Result) -> set[Hashable]:
    case, status = result["case"], result["status"]
    suite, build = suite_of(case), result["cell"].partition("/")[0]
    if status == "pass":
        overloads = {(overload, value_in(case, "op")) for overload in result.get("dispatched", ())}
        values = settings_of(case) if suite != "sequence" else []
        return {*overloads, *((suite, setting) for setting in values)}
    if status != "unsupported":
        return {(build, suite, result.get("known"), result["symptom"])}
    # Another backend may take the operation or the type that this one refuses.
    call = (value_in(case, "op"), value_in(case, "dtype")) if suite == "collective" else ()
    return {(suite, result["symptom"]), *((suite, "refused", part) for part in call)}


def cover(offers: Offers, seconds: dict[str, float], kept: set[str], least_a_second: float = 0) -> None:
    """Adds to `kept`, each time the case that offers the most that is new for its time."""
    met = set().union(*(offers[case] for case in kept if case in offers))

    def rate(case: str) -> float:
        return len(offers[case] - met) / max(seconds[case], 1e-4)

    waiting = sorted((-rate(case), case) for case in offers.keys() - kept)
    while waiting:
        _, case = heapq.heappop(waiting)
        if (now := rate(case)) <= least_a_second:
            continue
        if waiting and now < -waiting[0][0]:
            heapq.heappush(waiting, (-now, case))
        else:
            kept.add(case)
            met |= offers[case]


def choose(
    results: dict[str, Result], others: list[Result], seconds: dict[str, float], needs: Offers
) -> set[str]:
    for result in results.values():
        needs[result["case"]] |= needs_met_by(result)
    for other in others:
        case = other["case"]
        if case in results and other["status"] != results[case]["status"]:
            change = tuple((side["status"], side.get("symptom")) for side in (other, results[case]))
            needs[case].add((other["cell"].partition("/")[0], suite_of(case), value_in(case, "op"), change))
        if case in results and other["status"] not in ("pass", "unsupported"):
            needs[case] |= needs_met_by(other)
    passes = [case for case, result in results.items() if result["status"] == "pass"]
    kept = {case for case in passes if seconds[case] < CHEAP_SECONDS}
    cover({case: needs[case] for case in results}, seconds, kept)
    pairs: Offers = {
        case: {(suite_of(case), *pair) for pair in itertools.combinations(settings_of(case), 2)}
        for case in passes
    }
    cover(pairs, seconds, kept, LEAST_PAIRS_A_SECOND)
    return kept | {line.split()[1] for line in NEEDED.read_text().splitlines()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="what benchmark/case_log.py wrote")
    parser.add_argument("run", type=Path, help="the run in which it did")
    parser.add_argument("others", type=Path, nargs="*", help="runs of the same cases on other releases")
    options = parser.parse_args()
    measured = {result["case"]: result for result in results_in(options.run)}
    elsewhere = [result for folder in options.others for result in results_in(folder)]
    chosen = choose(measured, elsewhere, *read_log(options.log, measured))
    left = (case for case in measured.keys() - chosen if suite_of(case) not in CHOSEN_BY_WORTH)
    print(*sorted(f"{stable_hash(case) % 2**40:010x}" for case in left), sep="\n")
