"""Counts the functions of the framework's distributed code that the cases of a run entered.

The run needs `--for`, such as `--for 1s`, so that it records them. The search's own cases are left out.
A function is any `def`, and those that run only on import do not count as entered.
"""

from __future__ import annotations

import argparse
import ast
import collections
import json
from pathlib import Path


def functions_under(root: Path) -> set[str]:
    files = [*(root / "torch/distributed").rglob("*.py"), root / "torch/nn/parallel/distributed.py"]
    return {
        f"{file.relative_to(root)}:{min(part.lineno for part in [node, *node.decorator_list])}"
        for file in files
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    }


def part_of(place: str) -> str:
    path = place.partition(":")[0].split("/")
    return "DDP" if path[1] == "nn" else path[2].removesuffix(".py")


# The parts of torch.distributed that training uses.
PARTS = (
    "tensor",
    "fsdp",
    "pipelining",
    "checkpoint",
    "DDP",
    "distributed_c10d",
    "_functional_collectives",
    "device_mesh",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("packages", type=Path, help="the folder that holds the build's torch")
    options = parser.parse_args()
    results = map(json.loads, (options.run / "results.jsonl").read_text().splitlines())
    entered = {place for r in results if not r.get("searched") for place in r.get("entered", ())}
    counted = {place for place in functions_under(options.packages) if part_of(place) in PARTS}
    totals, hits = (collections.Counter(map(part_of, places)) for places in (counted, counted & entered))
    for part in PARTS:
        print(f"{part:<24}{hits[part]:5} of {totals[part]:4}  {hits[part] / totals[part]:.0%}")
    print(f"{'all':<24}{hits.total():5} of {totals.total():4}  {hits.total() / totals.total():.0%}")
