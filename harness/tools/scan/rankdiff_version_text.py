"""Finds versions that are ordered as text, where "2.12" comes before "2.6"."""

from __future__ import annotations

import re
from typing import Any

from rankdiff_terms import Site
from rankdiff_uses import Survey
from rankdiff_values import ORDERINGS, Known, TorchVersion, Value, Version

SYMBOLS = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">="}


def is_version_text(value: Value) -> bool:
    """A float counts too: 2.12 is less than 2.6."""
    if not isinstance(value, Known) or not value.versioned or isinstance(value.value, TorchVersion):
        return False
    first = value.value[0] if isinstance(value.value, tuple) and value.value else value.value
    return isinstance(first, float) or (isinstance(first, str) and bool(re.match(r"\d", first)))


def numbers(value: Any) -> tuple[int, ...]:
    return Version(".".join(map(str, value)) if isinstance(value, tuple) else value).release


def is_wrong(name: str, left: Known, right: Known, version: str) -> bool:
    """Whether the order of the texts is not that of the versions."""
    try:
        meant = [numbers(left.value), numbers(right.value)]
        for index, side in enumerate((left, right)):
            # A slice such as [:3] cuts 2.12 down to 2.1.
            if side.versioned and len(meant[index]) > 1 and version.startswith(str(side.value)):
                meant[index] = numbers(version)[: len(meant[index])]
        return bool(ORDERINGS[name](left.value, right.value) != ORDERINGS[name](*meant))
    except (TypeError, ValueError):
        return False


def wrong_answers(site: Site, survey: Survey) -> list[str] | None:
    """How a comparison goes wrong on this build; None if it does not order a version as text."""
    evaluator = survey.evaluator
    name, *terms = site.term.args
    sides = [evaluator.value(term) for term in terms]
    if not any(map(is_version_text, sides)):
        return None
    if any(isinstance(side, Known) and isinstance(side.value, (Version, TorchVersion)) for side in sides):
        return None
    for call in survey.project.sites if site.extra else ():  # a helper gets the other side from its callers
        if call.kind == "call" and call.name == site.extra.name:
            evaluator.value(call.term)
    return [
        f"{left.value!r} {SYMBOLS[name]} {right.value!r} is {ORDERINGS[name](left.value, right.value)}"
        for left, right in evaluator.orderings.get(site.term, [])
        if is_wrong(name, left, right, survey.build.about["version"])
    ]
