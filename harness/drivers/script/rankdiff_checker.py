"""The checks of stand-alone scripts, for every framework. A script takes those that it calls.

They work on a tensor's contents: its type, its shape, and a flat list of its elements.
"""

from __future__ import annotations

import itertools
import math
import pickle
import sys
from collections.abc import Callable
from typing import Any

rounded: Callable[[list[Any], str], list[Any]] = NotImplemented  # each framework has its own


def expect(name: str, actual: Any, expected: Any) -> None:
    if repr(actual) != repr(expected):  # as text, -0.0 differs from 0.0 and NaN equals NaN
        sys.exit(print(f"{name} is WRONG\n  expected {expected}\n  actual   {actual}") or 1)


def expect_any(name: str, actual: Any, form: Any, *legal: list[Any], signed_zero: bool = True) -> None:
    """Each element may be that of any of the lists. None stands for any value."""
    is_legal = [
        any(y is None or repr(x) == repr(y) or (x == y and not signed_zero) for y in others)
        for x, *others in zip(actual[2], *legal)
    ]
    expect(name, actual, (*form, [x if fits else y for fits, x, y in zip(is_legal, actual[2], legal[0])]))


def from_ranks(store: Any, name: str, rank: int, value: Any, ranks: list[int]) -> list[Any]:
    """Goes through the store, and so not through the collectives under test."""
    store.set(f"{name} of {rank}", pickle.dumps(value).hex())
    return [pickle.loads(bytes.fromhex(store.get(f"{name} of {other}").decode())) for other in ranks]


def logical_value(held: list[Any], shape: list[int], placements: str, mesh: list[int], own: int) -> Any:
    """What the ranks hold together, in the mesh's order. Of replicas, those count that `own` belongs to."""
    terms: dict[Any, list[Any]] = {index: [] for index in itertools.product(*map(range, shape))}
    places = list(itertools.product(*map(range, mesh)))
    for (_, _, elements), place in zip(held, places):
        rows = [list(range(extent)) for extent in shape]
        for text, size, i, mine in zip(placements.split(","), mesh, place, places[own]):
            if text[0] == "S":
                dim, _, runs = text.lstrip("S").partition("x")
                rows[int(dim)] = [
                    r
                    for n in range(int(runs or 1))
                    for r in chunk(chunk(rows[int(dim)], int(runs or 1), n), size, i)
                ]
            elements = [] if text == "R" and i != mine else elements
        for index, element in zip(itertools.product(*rows), elements):
            terms[index].append(element)
    count = math.prod(size for text, size in zip(placements.split(","), mesh) if text == "Pavg")
    reductions: dict[str, Any] = {"Pmax": max, "Pmin": min, "Pprod": math.prod}
    reduce = next((reductions[text] for text in placements.split(",") if text in reductions), sum)
    totals = [reduce(some) if len(some) != 1 else some[0] for some in terms.values()]
    means = [total // count if isinstance(total, int) else total / count for total in totals]
    return held[own][0], shape, rounded(means, held[own][0])


def chunk(rows: list[int], count: int, i: int) -> list[int]:
    size = -(-len(rows) // count)
    return rows[i * size : (i + 1) * size]
