"""Decides whether a line can run on one build, and whether its failure would be swallowed."""

from __future__ import annotations

from pathlib import Path

from rankdiff_evaluate import Evaluator
from rankdiff_terms import Class, Function, Guard, Term
from rankdiff_values import OPAQUE, UNKNOWN, Bound, Known, Object, Value

BLANKET = {"Exception", "BaseException"}
FARTHEST_CALLER = 8


class Guards:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator, self.project = evaluator, evaluator.project
        self.reached: dict[tuple[object, frozenset[str]], bool] = {}

    def may_be(self, outcome: bool, test: Term) -> bool:
        """False if the build rules the outcome out, or may do so."""
        truth = self.evaluator.truth(self.evaluator.here(test))
        if truth is not OPAQUE:
            return truth != Known(not outcome, True)
        if test.op == "not":
            return self.may_be(not outcome, test.args[0])
        if test.op == "junction":  # `wanted and new_enough` may fail for want of the first alone
            is_and, parts = test.args
            return (all if is_and == outcome else any)(self.may_be(outcome, part) for part in parts)
        return False

    def exposed(self, guard: Guard | None, errors: frozenset[str] = frozenset(), distance: int = 0) -> bool:
        """Whether a line may run on this build with nothing to swallow one of these errors."""
        # A blanket handler round a whole call is there for other failures.
        catching = errors | BLANKET if errors and not distance else errors
        while guard:
            if guard.kind == "if":
                if not self.may_be(True, guard.subject):
                    return False
            elif guard.kind == "try":
                if not catching.isdisjoint(guard.subject):
                    return False
            elif guard.kind == "after":
                if self.call_refuses(guard.subject):
                    return False
            elif not self.is_reached(guard, errors, distance):
                return False
            else:  # a `try` round a definition has ended when the body runs
                catching = errors = frozenset()
            guard = guard.outer
        return True

    def is_reached(self, guard: Guard, errors: frozenset[str], distance: int) -> bool:
        """False if the project mentions this function, class or module, and only behind guards."""
        key = (guard.subject, errors)
        if key not in self.reached:
            self.reached[key] = True  # for recursion
            if guard.kind == "module":
                mentions = self.project.imports.get(Path(guard.subject.key).name, set())
            else:
                mentions = self.project.mentions.get(guard.subject.name, set())
            mentions = {each for each in mentions if not self.only_for_types(each)}
            if guard.kind == "class" and self.constructor_refuses(guard.subject):
                self.reached[key] = False
            elif mentions and distance < FARTHEST_CALLER and not self.is_called_by_others(guard):
                ordered = sorted(mentions, key=lambda each: each.serial)
                self.reached[key] = any(self.exposed(each, errors, distance + 1) for each in ordered)
        return self.reached[key]

    def is_called_by_others(self, guard: Guard) -> bool:
        if guard.kind == "module":
            return "__main__" in guard.subject.text
        return bool(guard.subject.name.startswith("__") or guard.subject.name in ("forward", "backward"))

    def only_for_types(self, guard: Guard | None) -> bool:
        while guard:
            test = guard.subject if guard.kind == "if" else None
            if test and (test.op == "eager_annotations" or "TYPE_CHECKING" in test.args[1:2]):
                return True
            guard = guard.outer
        return False

    def call_refuses(self, call: Term) -> bool:
        """Whether a call such as `require_torch("2.13")` raises on this build."""
        function, positional, keywords = call.args
        callee = self.evaluator.value(function)
        if not isinstance(callee, (Function, Bound)):
            return False
        return self.refuses(callee, *self.evaluator.arguments(positional, keywords))

    def constructor_refuses(self, cls: Class) -> bool:
        return self.refuses(self.evaluator.attribute(Object(cls), "__init__"), [], {"**": UNKNOWN})

    def is_open(self, guard: Guard | None) -> bool:
        while guard and guard.kind != "def":
            if guard.kind == "if" and not self.may_be(True, guard.subject):
                return False
            guard = guard.outer
        return True

    def refuses(self, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> bool:
        function = callee.function if isinstance(callee, Bound) else callee
        if not isinstance(function, Function) or not function.raises or not function.returns:
            return False
        if isinstance(callee, Bound):
            arguments = [callee.receiver, *arguments]

        def raises() -> Value:
            return UNKNOWN if any(self.is_open(guard) for guard, _ in function.returns) else OPAQUE

        return (
            self.evaluator.within(self.evaluator.call_frame(function, arguments, keywords), raises) is OPAQUE
        )
