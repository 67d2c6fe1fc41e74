"""Lists the names that the code takes from torch, with their state on each build."""

from __future__ import annotations

from typing import Any

from rankdiff_terms import Site
from rankdiff_uses import Survey
from rankdiff_values import Torch


def state_of(thing: Torch, survey: Survey) -> str:
    build = survey.build
    fact = build.look(thing)
    if fact["state"] != "absent" or (fact["sure"] == "always" and thing.exact):
        return str(fact["state"])
    telling = (peer for peer in build.peers if fact["sure"] != "alike" or peer.hardware == build.hardware)
    return "absent" if any(peer.has(thing) for peer in telling) else "unknown"


def names_of(surveys: dict[int, Survey], builds: int) -> tuple[list[dict[str, Any]], set[Site]]:
    """Also returns the sites that no build could resolve."""
    sites: dict[str, set[Site]] = {}
    things: dict[str, Torch] = {}
    for survey in surveys.values():
        for site, use in survey.uses.items():
            # `torch.distributed` is only on the way to `torch.distributed.all_reduce`.
            is_inner = site.kind == "read" and site.extra and Torch.INSTANCE not in use.thing.steps
            if site.kind in ("call", "class") or (is_inner and Torch.CTX not in use.thing.steps):
                continue
            is_own = site.kind in ("method", "write", "star") or survey.may_supply(site, use)
            is_own = is_own or (not use.thing.exact and site.name in survey.project.members)
            if use.fact["state"] == "present" or not is_own:
                name = use.thing.name()
                sites.setdefault(name, set()).add(site)
                things.setdefault(name, use.thing)
    names: list[dict[str, Any]] = []
    unresolved: set[Site] = set()
    for name, thing in sorted(things.items()):
        states = [
            state_of(thing, surveys[index]) if index in surveys else "unknown" for index in range(builds)
        ]
        if set(states) == {"unknown"}:
            unresolved |= sites[name]
            if not thing.exact:  # most likely it belongs to somebody's subclass
                continue
        names.append({"name": name, "states": states})
    return names, unresolved
