"""Works out what a term stands for on one build. It reads terms; the scanned code never runs."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Callable

from rankdiff_builds import Build
from rankdiff_calls import Calls
from rankdiff_containers import collection, element_of, item_of, row
from rankdiff_signatures import Shape, refusal_by_all
from rankdiff_terms import PLUG_INS, Class, Function, Guard, Module, Project, Site, Term
from rankdiff_values import (
    OPAQUE,
    OPERATIONS,
    ORDERINGS,
    UNKNOWN,
    Doubt,
    Items,
    Known,
    Object,
    Outside,
    Table,
    Torch,
    Value,
    apply,
    as_probed,
    compare,
    doubt,
    is_flag,
    is_probed,
    one_of,
)

Keywords = Sequence[tuple[Term, Term]]


class Evaluator(Calls):
    def __init__(self, project: Project, build: Build) -> None:
        super().__init__(project, build)
        self.orderings: dict[Term, list[tuple[Known, Known]]] = {}  # those that involved the build
        self.handlers: dict[str, Callable[..., Value]] = {
            name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")
        }

    def here(self, term: Term) -> Value:
        frame = self.frame
        found = frame.get(term)
        if found is None:
            frame[term] = UNKNOWN  # for a term that needs itself
            found = frame[term] = self.handlers[term.op](*term.args)
            if term.op == "compare" and is_probed(found) and term.args[0] in ORDERINGS:
                left, right = map(self.here, term.args[1:])
                if isinstance(left, Known) and isinstance(right, Known):
                    self.orderings.setdefault(term, []).append((left, right))
        return found

    def on_anything(self) -> Value:
        return UNKNOWN

    on_starred = on_anything

    def on_constant(self, value: object) -> Value:
        return Known(value)

    def on_defined(self, definition: Function | Class) -> Value:
        return definition

    def on_eager_annotations(self) -> Value:
        return Known(tuple(map(int, self.build.about["python"].split(".")[:2])) < (3, 14), True)

    def on_import(self, importer: Module, dotted: str, level: int) -> Value:
        return self.imported(importer, dotted, level)

    def on_global(self, module: Module, name: str) -> Value:
        return self.global_or_builtin(module, name)

    def on_parameter(self, declared: Term) -> Value:
        return self.here(declared)

    def on_stored(self, value: Term, _: Guard) -> Value:
        return self.here(value)

    def on_table(self, entries: dict[object, Term]) -> Value:
        return Table(entries)

    def on_declared(self, given: Term, declared: Term) -> Value:
        found = self.here(given)
        if isinstance(self.here(declared), Items):  # it may be empty at first
            return self.here(declared)
        return self.here(declared) if found in (UNKNOWN, Known(None)) else found

    def on_instance(self, of: Term) -> Value:
        cls = self.here(of)
        if isinstance(cls, Torch) and self.kind(cls) == "class":
            return Torch(cls.module, (*cls.steps, Torch.INSTANCE), exact=False)
        return Object(cls) if isinstance(cls, Class) else UNKNOWN

    def on_super(self, cls: Class) -> Value:
        return Object(cls, through_super=True)

    def on_attribute(self, owner: Term, name: str) -> Value:
        return self.attribute(self.here(owner), name)

    def on_pure(self, name: str, operands: Sequence[Term]) -> Value:
        values = [self.here(each) for each in operands]
        return (row(values) if name == "Tuple" else None) or apply(OPERATIONS.get(name), values)

    def on_row(self, parts: Sequence[Term]) -> Value:
        return row([self.here(each) for each in parts]) or UNKNOWN

    def on_collection(self, each: Term, keys: Term | None, otherwise: Term) -> Value:
        return collection(self.here(each), self.here(keys) if keys else None) or self.here(otherwise)

    def on_element(self, container: Term) -> Value:
        return element_of(self.here(container))

    def on_item(self, container: Term, index: Term) -> Value:
        whole, part = self.here(container), self.here(index)
        if isinstance(whole, Items):
            return item_of(whole, part, is_slice=index.op == "pure" and index.args[0] == "Slice")
        if isinstance(whole, Table) and isinstance(part, Known):
            entry = whole.entries.get(part.value)
            found = self.value(entry) if entry else UNKNOWN
            return UNKNOWN if is_flag(found) and not is_probed(found) else found  # it may have been set since
        return apply(OPERATIONS["Subscript"], [whole, part])

    def on_not(self, operand: Term) -> Value:
        return apply(lambda holds: not holds, [self.truth(self.here(operand))])

    def on_junction(self, is_and: bool, operands: Sequence[Term]) -> Value:
        passed: list[Known | Doubt] = []
        for operand in operands:
            value = self.here(operand)
            truth = self.truth(value)
            if (
                not truth.probed and self.frame is self.top
            ):  # a constant flag must not hide the probe beside it
                truth = UNKNOWN
            if (isinstance(truth, Known) and truth.value != is_and) or operand is operands[-1]:
                break
            passed.append(truth)
        doubts = [each for each in passed if isinstance(each, Doubt)]
        if not doubts:
            return as_probed(value) if any(each.probed for each in passed) else value
        if isinstance(truth, Known) and truth.value != is_and and truth.probed:
            return truth
        return doubt([*doubts, truth] if isinstance(truth, Doubt) else doubts)

    def on_choice(self, test: Term, yes: Term, no: Term) -> Value:
        arms = [self.here(yes), self.here(no)]
        if arms[0] is arms[1]:
            return arms[0]
        truth = self.truth(self.here(test))
        # A constant flag may be set from outside, unless it is an argument of the call being followed.
        if isinstance(truth, Known) and (truth.probed or self.frame is not self.top):
            chosen = arms[not truth.value]
            return as_probed(chosen) if truth.probed else chosen
        if truth is OPAQUE and arms[0] != arms[1]:
            return OPAQUE if any(map(is_flag, arms)) else one_of(arms)
        return one_of(arms)

    def on_compare(self, name: str, left: Term, right: Term) -> Value:
        operands = [self.here(left), self.here(right)]
        if name in ("Is", "IsNot") and isinstance(operands[1], Known) and isinstance(operands[0], Torch):
            if self.truth(operands[0]) is UNKNOWN:
                return UNKNOWN
            return Known(name == "IsNot", True)
        return apply(functools.partial(compare, name), operands)

    def on_works(self, sites: list[Site]) -> Value:
        """Whether the names and calls in a `try` block fit this build."""
        states = set()
        for site in sites:
            if site.kind == "call":
                callee = self.value(site.term.args[0])
                overloads = self.build.look(callee).get("overloads", ()) if isinstance(callee, Torch) else ()
                states.add("absent" if refusal_by_all(overloads, self.shape(site.term)) else "")
            elif site.kind in ("import", "read") and (thing := self.subject(site)):
                state = self.build.look(thing)["state"]
                is_foreign = not thing.exact or PLUG_INS.search(thing.name())
                states.add("foreign" if state != "present" and is_foreign else state)
            elif site.kind == "import" and isinstance(self.value(site.term), Outside):
                states.add("foreign")
        if states & {"absent", "unknown"}:
            return Known(False, True) if "absent" in states else OPAQUE
        return Known(True, True) if "present" in states and "foreign" not in states else UNKNOWN

    def subject(self, site: Site) -> Torch | None:
        """The name of torch's that an import, a read or a write is about."""
        owner = self.value(site.term)
        if site.kind == "import":
            if not isinstance(owner, Torch):
                return None
            return owner.child(site.name) if site.name else owner
        return self.in_torch(owner, site.name)

    def shape(self, call: Term) -> Shape:
        _, arguments, keywords = call.args
        words = [self.value(word) for word, _ in keywords]
        names = [word.value for word in words if isinstance(word, Known) and isinstance(word.value, str)]
        plain = sum(argument.op != "starred" for argument in arguments)
        return Shape(plain, names, plain < len(arguments), len(names) < len(words))

    def arguments(
        self, positional: Sequence[Term], keywords: Keywords
    ) -> tuple[list[Value], dict[str, Value]]:
        named = {word.args[0] if word.op == "constant" else "**": self.here(each) for word, each in keywords}
        if any(each.op == "starred" for each in positional):
            return [], {"**": UNKNOWN}
        return [self.here(each) for each in positional], named

    def on_call(self, function: Term, positional: Sequence[Term], keywords: Keywords) -> Value:
        callee = self.here(function)
        if isinstance(callee, Class):
            return Object(callee)
        if isinstance(callee, Torch) and callee.name() not in OPERATIONS:
            if callee.steps[-1:] in (("parse",), ("Version",)) and "version" in callee.name():
                callee = Outside(callee.name())  # torch's own copy of `packaging`
            elif self.kind(callee) == "class":
                return callee.child(Torch.INSTANCE)
            else:
                return self.instance_given_by(callee)
        return self.result(callee, *self.arguments(positional, keywords))
