"""Works out what a term stands for on one build. It reads terms; the scanned code never runs."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from rankdiff_builds import Build
from rankdiff_objects import Objects, sounds_like_a_version_test
from rankdiff_signatures import Shape, positional_names, refusal_by_all
from rankdiff_terms import LIBRARIES, Class, Function, Guard, Module, Project, Site, Term
from rankdiff_values import (
    OPAQUE,
    OPERATIONS,
    ORDERINGS,
    UNKNOWN,
    Bound,
    Doubt,
    Known,
    Object,
    Outside,
    Torch,
    Value,
    apply,
    as_probed,
    compare,
    doubt,
    is_probed,
    one_of,
)

DEEPEST_CALL = 6
Keywords = Sequence[tuple[Term, Term]]


class Evaluator(Objects):
    def __init__(self, project: Project, build: Build) -> None:
        super().__init__(project, build)
        self.top: dict[Term, Value] = {}  # the values outside any call
        self.frame = self.top
        self.depth = 0
        self.results: dict[object, Value] = {}
        self.orderings: dict[Term, list[tuple[Known, Known]]] = {}  # those that involved the build
        self.handlers: dict[str, Callable[..., Value]] = {
            name[3:]: getattr(self, name) for name in dir(self) if name.startswith("on_")
        }

    def value(self, term: Term) -> Value:
        """Outside any call."""
        frame, self.frame = self.frame, self.top
        try:
            return self.here(term)
        finally:
            self.frame = frame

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

    def on_declared(self, given: Term, declared: Term) -> Value:
        found = self.here(given)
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
        return apply(OPERATIONS.get(name), [self.here(each) for each in operands])

    def truth(self, value: Value) -> Known | Doubt:
        if isinstance(value, Known):
            return Known(bool(value.value), value.probed)
        if self.kind(value) in ("module", "class", "function"):
            return Known(True, True)
        return OPAQUE if value is OPAQUE else UNKNOWN

    def on_not(self, operand: Term) -> Value:
        return apply(lambda holds: not holds, [self.truth(self.here(operand))])

    def on_junction(self, is_and: bool, operands: Sequence[Term]) -> Value:
        passed: list[Known | Doubt] = []
        for operand in operands:
            value = self.here(operand)
            truth = self.truth(value)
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
        truth = self.truth(self.here(test))
        # A constant flag may be set from outside, unless it is an argument of the call being followed.
        if isinstance(truth, Known) and (truth.probed or self.frame is not self.top):
            chosen = self.here(yes if truth.value else no)
            return as_probed(chosen) if truth.probed else chosen
        arms = [self.here(yes), self.here(no)]
        if truth is OPAQUE and arms[0] != arms[1]:
            return OPAQUE if any(isinstance(arm, Known) for arm in arms) else doubt(arms)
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
                fact = self.build.look(thing)
                states.add("unknown" if fact["state"] == "absent" and not thing.exact else fact["state"])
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

    def result(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        if isinstance(callee, Bound):
            callee, arguments = callee.function, [callee.receiver, *arguments]  # type: ignore[assignment]
        if isinstance(callee, str):
            return apply(None if keywords else getattr(str, callee), arguments)
        if isinstance(callee, Function):
            key = (
                callee,
                *map(repr_if_known, arguments),
                *((k, repr_if_known(v)) for k, v in keywords.items()),
            )
            if key not in self.results:
                self.results[key] = UNKNOWN
                self.results[key] = self.follow(callee, arguments, keywords)
            return self.results[key]
        if isinstance(callee, (Outside, Torch)) and arguments:
            return self.library_call(callee.name if isinstance(callee, Outside) else callee.name(), arguments)
        return OPAQUE if callee is OPAQUE else version_doubt([*arguments, *keywords.values()])

    def library_call(self, name: str, arguments: list[Value]) -> Value:
        first, last_name = arguments[0], name.rpartition(".")[2]
        texts = [
            each.value if isinstance(each, Known) and isinstance(each.value, str) else ""
            for each in arguments
        ]
        if name in ("builtins.hasattr", "builtins.getattr") and len(arguments) > 1:
            return self.probe(last_name, first, texts[1], arguments[2:])
        if name in ("builtins.staticmethod", "builtins.classmethod", "typing.cast"):
            return arguments[-1]
        if name == "builtins.callable":
            return self.truth(first)
        if name == "builtins.map" and first == Outside("builtins.int"):
            return apply(OPERATIONS["integers"], arguments[1:])
        if texts[0].partition(".")[0] in LIBRARIES:
            if last_name == "import_module":
                return Torch(texts[0])
            if last_name == "version" and (text := self.version_of(texts[0])):
                return Known(text, True)
            if last_name in ("find_spec", "get_distribution", "version") and texts[0] != "torch":
                return OPAQUE
        if isinstance(first, Torch) and (
            name.startswith("inspect.") or last_name in ("dir", "vars", "fields")
        ):
            return OPAQUE
        function = OPERATIONS.get(name) or (OPERATIONS.get(last_name) if "version" in name.lower() else None)
        return apply(function, arguments) if function else version_doubt(arguments)

    def probe(self, function: str, owner: Value, name: str, default: list[Value]) -> Value:
        """`hasattr` and `getattr`."""
        thing = self.in_torch(owner, name) if name else None
        if thing is None:
            if function == "getattr" and name:
                return self.attribute(owner, name)
            return OPAQUE if self.kind(owner) in ("module", "class") else doubt([owner])
        state = self.build.look(thing)["state"]
        if state == "present":
            return Known(True, True) if function == "hasattr" else self.attribute(owner, name)
        if Torch.INSTANCE in thing.steps and (name in self.project.attached or name in self.project.members):
            return UNKNOWN
        if state == "unknown":
            return OPAQUE
        return Known(False, True) if function == "hasattr" else as_probed([*default, UNKNOWN][0])

    def call_frame(
        self, function: Function, arguments: list[Value], keywords: dict[str, Value]
    ) -> dict[Term, Value]:
        given = {**dict(zip(positional_names(function.signature), arguments)), **keywords}
        if "**" not in keywords:
            given = {**{name: self.value(term) for name, term in function.defaults.items()}, **given}
        return {
            term: given[name]
            for name, term in function.parameters.items()
            if given.get(name, UNKNOWN) is not UNKNOWN
        }

    def tests(self, guard: Guard | None) -> Iterator[Known | Doubt]:
        """The tests on the way from the start of a function to a line of it."""
        while guard and guard.kind != "def":
            if guard.kind == "if":
                yield self.truth(self.here(guard.subject))
            guard = guard.outer

    def within(self, frame: dict[Term, Value], work: Callable[[], Value]) -> Value:
        if self.depth >= DEEPEST_CALL:
            return UNKNOWN
        outer, self.frame, self.depth = self.frame, frame, self.depth + 1
        try:
            return work()
        finally:
            self.frame, self.depth = outer, self.depth - 1

    def follow(self, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        if function.lazy:
            return UNKNOWN
        declared = self.value(function.annotation)
        if isinstance(declared, (Torch, Object)):
            return declared
        found = self.within(self.call_frame(function, arguments, keywords), lambda: self.returned(function))
        return OPAQUE if found is UNKNOWN and sounds_like_a_version_test(function.name) else found

    def returned(self, function: Function) -> Value:
        possible, probed = [], False
        for guard, term in function.returns:
            tests = list(self.tests(guard))
            probed = probed or any(test.probed for test in tests)
            if any(isinstance(test, Known) and not test.value for test in tests):
                continue
            value = self.here(term)
            possible.append(OPAQUE if OPAQUE in tests and isinstance(value, Known) else value)
            if all(isinstance(test, Known) for test in tests):
                break
        # A predicate that says no for a reason of its own says no more often, and no less.
        plain = {
            bool(each.value) for each in possible if isinstance(each, Known) and isinstance(each.value, bool)
        }
        if possible and all(isinstance(each, Known) and isinstance(each.value, bool) for each in possible):
            return Known(plain.pop(), probed or any(map(is_probed, possible))) if len(plain) == 1 else UNKNOWN
        return as_probed(one_of(possible)) if probed else one_of(possible)


def repr_if_known(value: Value) -> Any:
    """A key that tells `torch.__version__` from the same text."""
    return (type(value.value), value) if isinstance(value, Known) else value


def version_doubt(arguments: Sequence[Value]) -> Doubt:
    """What comes of handing a version to a function that is not followed. A mere flag taints nothing."""
    return doubt(
        [each for each in arguments if not (isinstance(each, Known) and each.value in (True, False, None))]
    )
