"""A preload that logs what each case costs each rank, and which lines it is the first on that rank to run.

It appends a line of JSON for each to the file that CASE_LOG names. Lines are seen only in a run with `--for`.
With HIDE_LINES set, the harness is told of none, so that its search has nothing to go by.
"""

from __future__ import annotations

import json
import os
import time
from typing import Any

import rankdiff_coverage
import rankdiff_rank

run_case = rankdiff_rank.Rank.run
newly_entered = rankdiff_coverage.Functions.newly_entered
entry: dict[str, Any] = {}


def timed(rank: Any, request: dict[str, Any], block: bytearray) -> Any:
    start = time.process_time()
    reply = run_case(rank, request, block)
    case = json.loads(request["body"])["id"] if request["takes_part"] else ""
    entry.update(case=case, seconds=time.process_time() - start, is_first=not entry)
    return reply


def logged(functions: Any) -> list[str]:
    places: list[str] = newly_entered(functions)
    if entry["case"]:
        with open(os.environ["CASE_LOG"], "ab", buffering=0) as log:  # noqa: PTH123
            log.write(json.dumps({**entry, "places": places}).encode() + b"\n")
    return [] if "HIDE_LINES" in os.environ else places


if "CASE_LOG" in os.environ:
    rankdiff_rank.Rank.run = timed  # type: ignore[method-assign,assignment]
    rankdiff_coverage.Functions.newly_entered = logged  # type: ignore[method-assign,assignment]
