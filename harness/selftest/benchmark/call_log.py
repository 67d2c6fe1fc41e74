"""A preload that logs each operator call and its operands' shapes, for bare_operators.py to repeat.

Each rank appends to the file that is named after it, in the folder that CALL_LOG names.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import rankdiff_rank

run_case = rankdiff_rank.Rank.run


def logged(rank: Any, request: dict[str, Any], block: bytearray) -> Any:
    if request["takes_part"] and request["function"] == "run":
        case = json.loads(request["body"])
        parts = [buffer for buffer in request["buffers"] if buffer["name"].startswith("parts[")]
        call = {key: case[key] for key in ("id", "mesh", "source", "leaves", "order", "writes")}
        call["operands"] = [
            {**how, "local": part["shape"], "dtype": part["dtype"]} for how, part in zip(case["parts"], parts)
        ]
        with Path(os.environ["CALL_LOG"], str(rank.given["rank"])).open("a") as log:
            print(json.dumps(call), file=log)
    return run_case(rank, request, block)


rankdiff_rank.Rank.run = logged  # type: ignore[method-assign,assignment]
