"""The rules: what is wrong with one use on one build, and what has changed for it since another."""

from __future__ import annotations

from typing import NamedTuple

from rankdiff_moves import new_home
from rankdiff_signatures import (
    EITHER,
    ONLY_KEYWORD,
    UNSPELLED,
    Shape,
    Signature,
    omitted,
    positional_names,
    refusal,
    refusal_by_all,
    spell,
    without_self,
)
from rankdiff_terms import Class, Site
from rankdiff_uses import Survey, Use
from rankdiff_values import Torch


class Change(NamedTuple):
    change: str
    name: str
    title: str
    detail: str = ""
    breaks: bool = True
    cause: str = ""  # the same for all spellings of one thing


class Seen(NamedTuple):
    """A site on one build."""

    site: Site
    use: Use
    survey: Survey

    @property
    def version(self) -> str:
        package = self.use.thing.module.partition(".")[0]
        return f"{package} {self.survey.evaluator.version_of(package)}"

    @property
    def name(self) -> str:
        return str(self.use.fact.get("missing") or self.use.thing.name())

    @property
    def overloads(self) -> list[Signature]:
        return list(self.use.fact.get("overloads", ()))

    def spelled(self) -> str:
        return f"{self.version}: {self.name.rpartition('.')[2]}{spell(self.overloads)}"


def fault(seen: Seen) -> str:
    """Why the use fails on this build, guards aside; empty if it does not."""
    site, use, survey = seen
    if use.shape:
        return "only raises" if use.fact.get("tombstone") else refusal_by_all(seen.overloads, use.shape)
    if site.kind == "class":
        family = [each for each in survey.evaluator.family(site.term.args[0]) if isinstance(each, Class)]
        lacking = [name for name in use.fact["abstract"] if all(name not in each.names for each in family)]
        return f"has the abstract method '{lacking[0]}'" if lacking else ""
    return "is absent" if use.fact["state"] == "absent" else ""


def errors_of(seen: Seen) -> frozenset[str]:
    """The exceptions whose handlers would swallow the fault."""
    if seen.site.kind == "import":
        module_is_missing = "missing" in seen.use.fact
        return frozenset(["ImportError", "ModuleNotFoundError"][: 1 + module_is_missing])
    if seen.use.shape and seen.use.fact.get("tombstone"):
        return frozenset(["RuntimeError"])
    names = {"call": ["TypeError"], "star": ["NameError"], "method": [], "class": []}
    return frozenset(names.get(seen.site.kind, ["AttributeError"]))


def is_certain(seen: Seen) -> bool:
    """Whether the fault needs no second build to be believed."""
    site, use, survey = seen
    if site.kind in ("write", "method", "class") or seen.name in survey.written:
        return False
    if use.shape:  # a subclass may override a method, but `super()` is not fooled
        callee = site.term.args[0]
        return use.thing.exact or (callee.op == "attribute" and callee.args[0].op == "super")
    return use.thing.exact and use.fact["sure"] == "always"


def missing(seen: Seen) -> Change:
    name, reason = seen.name, fault(seen)
    if seen.use.shape and seen.use.fact.get("tombstone"):
        return Change("removed", name, f"{name} was removed, and only raises", seen.use.fact["tombstone"])
    if seen.use.shape:
        return Change("signature", name, f"{name} {reason}", seen.spelled())
    if Torch.CTX in seen.use.thing.steps:
        owner = Torch(seen.use.thing.module, seen.use.thing.steps[:-2]).name()
        fields = ", ".join(seen.use.fact.get("fields", ())) or "nothing"
        title = f"{owner}.forward does not store ctx.{seen.site.name}"
        return Change("ctx_field", name, title, f"on {seen.version} it stores {fields}")
    change = "attribute" if Torch.INSTANCE in seen.use.thing.steps else "missing"
    return Change(change, name, f"{name} does not exist on {seen.version}")


def added(seen: Seen, later: Seen) -> Change | None:
    site, use, survey = seen
    if site.kind in ("write", "method", "class") or seen.name in survey.written:
        return None
    if use.shape:
        title = f"{seen.name} {fault(seen)} on {seen.version}, which is too old"
        return Change(
            "added",
            seen.name,
            title,
            f"{seen.spelled()}\n{later.spelled()}",
            True,
            cause_of(later, fault(seen)),
        )
    if not use.thing.exact and site.name in survey.project.members:  # a subclass may have it
        return None
    title = f"{seen.name} is too new for {seen.version}"
    return Change("added", seen.name, title, f"{later.version} has it, and nothing guards the use")


def cause_of(seen: Seen, what: str) -> str:
    home = seen.use.fact.get("home", "").removesuffix(".__init__")
    return f"{home or seen.name} {what}"


def broken(before: Seen, seen: Seen) -> Change | None:
    """For a use that was sound and no longer is."""
    site, use, survey = seen
    name, reason = seen.name, fault(seen)
    if use.shape and use.fact.get("tombstone"):
        return missing(seen)
    if use.shape:
        detail = f"{before.spelled()}\n{seen.spelled()}"
        return Change("signature", name, f"{name} {reason}", detail, True, cause_of(seen, reason))
    if site.kind == "class":
        if site.term.args[0] in survey.subclassed:
            return None
        return Change(
            "override", name, f"{name} now {reason}", "a subclass without it cannot be instantiated"
        )
    if site.kind == "method":
        detail = f"{seen.version} has no such method, so nothing in it calls the override"
        return Change(
            "override", name, f"the overridden {name} was removed", detail, True, cause_of(before, "")
        )
    if Torch.CTX in use.thing.steps:
        return None if site.kind == "write" else missing(seen)
    if Torch.INSTANCE in use.thing.steps and name not in survey.written:
        detail = f"instances have it on {before.version}, and not on {seen.version}"
        return Change("attribute", name, f"{name} was removed", detail, True, cause_of(before, ""))
    return gone(before, seen)


def gone(before: Seen, seen: Seen) -> Change | None:
    name, old, new = seen.name, before.survey.build, seen.survey.build
    lost_module = "missing" in seen.use.fact
    home = new_home(Torch(name) if lost_module else before.use.thing, old, new)
    detail = f"{before.version} has it, and {seen.version} does not"
    if lost_module and seen.site.name and (inner := new_home(before.use.thing, old, new)):
        detail += f"\n{seen.site.name} is now {inner}"
    fate = f"moved to {home}" if home else "was removed"
    if writes := seen.survey.written.get(name):
        if not any(before.survey.guards.exposed(each.guard) for each in writes):
            return None  # the project puts it back
        return Change("patch_target", name, f"the patched {name} {fate}", detail)
    return Change("moved" if home else "removed", name, f"{name} {fate}", detail)


def drifted(before: Seen, seen: Seen) -> list[Change]:
    """For a use that is sound on both builds, but may not mean the same."""
    if before.overloads == seen.overloads or before.name != seen.name:
        return []
    detail = f"{before.spelled()}\n{seen.spelled()}"
    if seen.use.function and len(before.overloads) == len(seen.overloads) == 1:
        return outgrown(before, seen, detail)
    shape, name = seen.use.shape, seen.name
    if not shape or not before.use.shape:
        return []
    fitting = [
        [each for each in side.overloads if not refusal(each, side.use.shape or shape)]
        for side in (before, seen)
    ]
    if len(fitting[0]) != 1 or len(fitting[1]) != 1:
        return []
    old, new = fitting[0][0], fitting[1][0]
    changes = []
    old_names, new_names = ({each[0] for each in signature} for signature in (old, new))
    slots = list(zip(positional_names(old), positional_names(new)))[: shape.positional]
    for index, (was, now) in enumerate(slots):
        if was != now and (was in new_names or now in old_names) and not was.startswith("arg"):
            what = f"takes '{now}' as argument {index + 1}, where it took '{was}'"
            changes.append(Change("signature", name, f"{name} {what}", detail, True, cause_of(seen, what)))
            break
    defaults = {each: default for each, _, default in omitted(old, before.use.shape)}
    for parameter, _, default in omitted(new, shape):
        previous = defaults.get(parameter, default)
        if previous != default and UNSPELLED not in (previous, default):
            title = f"the default of '{parameter}' in {name} changed from {previous} to {default}"
            changes.append(
                Change("default", f"{name}.{parameter}", title, detail, False, cause_of(seen, parameter))
            )
    return changes


def fullest_calls(signature: Signature) -> list[Shape]:
    """Calls that give every parameter: by position where it can be, and the optional ones by keyword."""
    slots = positional_names(signature)
    keywords = [name for name, kind, _ in signature if kind == ONLY_KEYWORD]
    optional = [name for name, kind, default in signature if kind == EITHER and default is not None]
    return [Shape(len(slots), keywords), Shape(len(slots) - len(optional), optional + keywords)]


def outgrown(before: Seen, seen: Seen, detail: str) -> list[Change]:
    """For an override or a patch that took all that torch's own function takes, and no longer does."""
    site, use, survey = seen
    assert use.function
    own, old, new = use.function.signature, before.overloads[0], seen.overloads[0]
    if use.function.decorators - {"staticmethod", "classmethod", "override", ""}:
        return []
    is_bound = site.kind == "method" and "staticmethod" not in use.function.decorators
    if is_bound or "classmethod" in use.function.decorators:
        own = without_self(own)
    reasons = [
        refusal(own, now) for was, now in zip(fullest_calls(old), fullest_calls(new)) if not refusal(own, was)
    ]
    if not any(reasons):
        return []
    # An optional parameter hurts only if it is passed: torch's own calls tell.
    shift = int(use.fact["takes_self"] and Torch.INSTANCE not in use.thing.steps)
    calls = [
        Shape(count + shift, words)
        for count, words, *_ in survey.build.ask("calls", use.thing.module, use.thing.steps) or ()
    ]
    needed = [kind for _, kind, default in new if default is None]
    calls.append(
        Shape(
            sum(kind <= EITHER for kind in needed), [n for n, k, d in new if k == ONLY_KEYWORD and d is None]
        )
    )
    breaks = any(refusal(own, call) and not refusal(new, call) for call in calls)
    change, role = ("override", "override") if site.kind == "method" else ("patch_target", "replacement")
    title = f"{seen.name} has a new signature, which its {role} does not accept"
    detail += f"\nthe {role}: {use.function.name}{spell([own])}"
    return [Change(change, seen.name, title, detail, breaks, cause_of(seen, "outgrown"))]
