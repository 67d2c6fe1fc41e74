"""Looks for the new home of a name that a build has lost."""

from __future__ import annotations

from rankdiff_builds import Build
from rankdiff_terms import LIBRARIES
from rankdiff_values import Torch

MOST_CANDIDATES = 4  # a name that more modules define is too common to follow


def new_home(thing: Torch, old: Build, new: Build) -> str:
    """The dotted name, or nothing."""
    was, dotted = old.look(thing), thing.name()
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    home = was.get("home", "")
    if was.get("kind") == "module":
        if home != dotted and (home.partition(".")[0] not in LIBRARIES or new.has(Torch(home))):
            return str(home)
        candidates = [Torch(module) for module in new.ask("definers", package, f"{name}.") or ()]
    elif old.look(Torch(thing.module, thing.steps[:-1])).get("kind") == "module":
        module, _, defined_as = home.rpartition(".")
        is_there = module.partition(".")[0] not in LIBRARIES or new.has(Torch(module, (name,)))
        if defined_as == name and home != dotted and is_there:  # only a re-export has gone
            return str(home)
        candidates = [Torch(module, (name,)) for module in new.ask("definers", package, name) or ()]
    else:
        return ""
    if len(candidates) > MOST_CANDIDATES:
        return ""
    # What the old build had there too is a namesake, unless it is the very thing.
    fitting = [
        each.name()
        for each in candidates
        if new.look(each).get("kind") == was.get("kind")
        and (not old.has(each) or (home and old.look(each).get("home") == home))
    ]
    return max(fitting, key=lambda each: len({*each.split(".")} & {*dotted.split(".")}), default="")
