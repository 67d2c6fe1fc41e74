"""Works out what a call gives: a probe of torch, a version's parser, or one of the project's own helpers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

from rankdiff_builds import Build
from rankdiff_containers import builtin_result, method_result
from rankdiff_objects import Objects, sounds_like_a_version_test
from rankdiff_signatures import positional_names
from rankdiff_terms import LIBRARIES, PLUG_INS, Function, Guard, Project, Term
from rankdiff_values import (
    OPAQUE,
    OPERATIONS,
    UNKNOWN,
    Bound,
    Doubt,
    Items,
    Known,
    Object,
    Outside,
    Torch,
    Value,
    apply,
    as_probed,
    doubt,
    is_flag,
    one_of,
)

DEEPEST_CALL = 6


class Calls(Objects):
    def __init__(self, project: Project, build: Build) -> None:
        super().__init__(project, build)
        self.top: dict[Term, Value] = {}  # the values outside any call
        self.frame = self.top
        self.depth = 0
        self.results: dict[object, tuple[Value, int]] = {}

    def here(self, term: Term) -> Value:
        """Inside the call that is being followed."""
        raise NotImplementedError

    def value(self, term: Term) -> Value:
        """Outside any call."""
        if self.frame is self.top:
            return self.top.get(term) or self.here(term)
        frame, depth, self.frame, self.depth = self.frame, self.depth, self.top, 0
        try:
            return self.here(term)
        finally:
            self.frame, self.depth = frame, depth

    def truth(self, value: Value) -> Known | Doubt:
        if isinstance(value, Known):
            return Known(bool(value.value), value.probed)
        if self.kind(value) in ("module", "class", "function"):
            return Known(True, True)
        return OPAQUE if value is OPAQUE else UNKNOWN

    def result(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        if isinstance(callee, Bound):
            callee, arguments = callee.function, [callee.receiver, *arguments]  # type: ignore[assignment]
        if isinstance(callee, str) and isinstance(arguments[0], Items):
            return method_result(arguments[0], callee)
        if isinstance(callee, str):
            return apply(None if keywords else getattr(str, callee), arguments)
        if isinstance(callee, Function):
            return self.remembered(callee, arguments, keywords)
        if isinstance(callee, (Outside, Torch)) and arguments:
            return self.library_call(callee.name if isinstance(callee, Outside) else callee.name(), arguments)
        return OPAQUE if callee is OPAQUE else doubt([*arguments, *keywords.values()])

    def remembered(self, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        key = (function, *map(key_of, arguments), *((name, key_of(each)) for name, each in keywords.items()))
        found, depth = self.results.get(key, (UNKNOWN, DEEPEST_CALL + 1))
        # A doubt may be due to the limit on depth alone, so a shallower call tries again.
        if isinstance(found, Doubt) and self.depth < depth:
            self.results[key] = UNKNOWN, 0  # for recursion
            found = self.follow(function, arguments, keywords)
            self.results[key] = found, self.depth
        return found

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
        if (
            name == "builtins.isinstance"
            and isinstance(first, Known)
            and arguments[1:] == [Outside("builtins.str")]
        ):
            return Known(isinstance(first.value, str))
        if name.startswith("builtins.") and any(isinstance(each, Items) for each in arguments):
            return builtin_result(last_name, arguments)
        if name == "builtins.callable":
            return self.truth(first)
        if name == "builtins.map" and first == Outside("builtins.int"):
            return apply(OPERATIONS["integers"], arguments[1:])
        if texts[0].partition(".")[0] in LIBRARIES:
            if last_name == "import_module":
                return Torch(texts[0])
            if last_name == "version" and (text := self.version_of(texts[0])):
                return Known(text, True, True)
            if last_name in ("find_spec", "get_distribution", "version") and texts[0] != "torch":
                return OPAQUE
        if isinstance(first, Torch) and (
            name.startswith("inspect.") or last_name in ("dir", "vars", "fields")
        ):
            return OPAQUE
        function = OPERATIONS.get(name) or (OPERATIONS.get(last_name) if "version" in name.lower() else None)
        return apply(function, arguments) if function else doubt(arguments)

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
        # These ask what kind of object or machine it is, and not which torch.
        if PLUG_INS.search(name) or (Torch.INSTANCE in thing.steps and name in self.project.attached):
            return UNKNOWN
        if (
            not thing.exact
            and len(self.build.peers) > 1
            and not any(peer.has(thing) for peer in self.build.peers)
        ):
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

    def tests(self, guard: Guard | None, evaluate: Callable[[Term], Value]) -> Iterator[Known | Doubt]:
        """The tests between the start of a function and a line of it, nearest first."""
        while guard and guard.kind != "def":
            if guard.kind == "if":
                yield self.truth(evaluate(guard.subject))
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
        declared = self.value(function.annotation)
        if isinstance(declared, Items):
            return declared
        if function.lazy:
            return UNKNOWN
        if isinstance(declared, (Torch, Object)):
            return declared
        found = self.within(self.call_frame(function, arguments, keywords), lambda: self.returned(function))
        return OPAQUE if found is UNKNOWN and sounds_like_a_version_test(function.name) else found

    def returned(self, function: Function) -> Value:
        if all(self.here(term) is UNKNOWN for _, term in function.returns):
            return UNKNOWN
        possible, probed = [], False
        for guard, term in function.returns:
            tests = list(self.tests(guard, self.here))
            probed = probed or any(test.probed for test in tests)
            if any(isinstance(test, Known) and not test.value for test in tests):
                continue
            value = self.here(term)
            possible.append(OPAQUE if tests[:1] == [OPAQUE] and is_flag(value) else value)
            if all(isinstance(test, Known) for test in tests):
                break
        return as_probed(one_of(possible)) if probed else one_of(possible)

    def stored(self, terms: list[Term]) -> Value:
        """The value of a field or a global that functions assign, perhaps according to the build."""
        values = [self.value(term) for term in terms]
        if not isinstance(values[0], Known) and all(value is values[0] for value in values):
            return values[0]
        possible: list[Value] = []
        probed = False
        for term, value in zip(terms, values):
            tests = list(self.tests(term.args[1], self.value)) if term.op == "stored" else []
            probed = probed or (bool(tests) and tests[0].probed)
            if Known(False, True) in tests:
                continue
            if tests[:1] == [Known(True, True)] and all(isinstance(test, Known) for test in tests):
                possible.clear()  # it overrules what came before
            possible.append(OPAQUE if tests[:1] == [OPAQUE] and is_flag(value) else value)
        return as_probed(one_of(possible)) if probed else one_of(possible)


def key_of(value: Value) -> Any:
    """A key that tells `torch.__version__` from the same text."""
    return (type(value.value), value) if isinstance(value, Known) else value
