"""Finds the places that a difference between the builds may break, where the scan cannot tell."""

from __future__ import annotations

import contextlib

from rankdiff_terms import Site
from rankdiff_uses import Survey
from rankdiff_values import Doubt, Torch


def open_calls(surveys: list[Survey]) -> set[Site]:
    """Calls with `*` or `**` of unknown contents, unless several builds agree on the signature."""
    found = set()
    for survey in surveys:
        for site, use in survey.uses.items():
            if use.shape and (use.shape.more_positional or use.shape.more_keywords) and use.fact["overloads"]:
                signatures = [each.build.look(use.thing).get("overloads") for each in surveys]
                differs = len(surveys) == 1 or any(each != signatures[0] for each in signatures)
                with contextlib.suppress(RecursionError):  # then the findings count it
                    if differs and survey.guards.exposed(site.guard, frozenset(["TypeError"])):
                        found.add(site)
    return found


def lost_members(old: Survey, new: Survey, classes: set[Torch]) -> set[str]:
    lost = set()
    for cls in sorted(classes, key=Torch.name):
        before, after = (each.build.ask("members", cls.module, cls.steps) for each in (old, new))
        for name in set(before) - set(after) if before and after else ():
            if new.build.look(cls.child(Torch.INSTANCE).child(name))["state"] == "absent":
                lost.add(name)
    return lost


def classes_in(survey: Survey) -> set[Torch]:
    """Those of torch that the code names, or gets an instance of."""
    classes = set()
    for use in survey.uses.values():
        if use.fact.get("kind") == "class":
            classes.add(Torch(use.thing.module, use.thing.steps))
        if gives := use.fact.get("gives"):
            classes.add(Torch(gives[0], tuple(gives[1])))
    return classes


def blind_reads(surveys: list[Survey]) -> set[Site]:
    """Reads, from an object of unknown class, of a name that one of those classes has lost."""
    classes = {cls for survey in surveys for cls in classes_in(survey)}
    found = set()
    for old, new in zip(surveys, surveys[1:]):
        lost = lost_members(old, new, classes)
        for site in new.project.sites:
            if site.kind != "read" or site.name not in lost:
                continue
            with contextlib.suppress(RecursionError):  # the survey has counted such a site
                is_blind = isinstance(new.evaluator.value(site.term), Doubt)
                if is_blind and new.guards.exposed(site.guard, frozenset(["AttributeError"])):
                    found.add(site)
    return found
