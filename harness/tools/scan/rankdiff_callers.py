"""Works out the class of a parameter without an annotation from what the project passes to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rankdiff_containers import kept
from rankdiff_evaluate import Evaluator
from rankdiff_signatures import positional_names
from rankdiff_terms import ANYTHING, Class, Function, Term
from rankdiff_values import UNKNOWN, Bound, Known, Object, Torch, Value


def as_parameter(evaluator: Evaluator, value: Value) -> Value:
    """Of the project's own classes, only those that derive from torch's count."""
    if isinstance(value, Object) and not any(isinstance(each, Torch) for each in evaluator.family(value.cls)):
        return UNKNOWN
    return kept(value)


def passed_by(evaluator: Evaluator, call: Term) -> Iterator[tuple[Term, Term]]:
    """Each parameter without an annotation that the call may give, with its argument."""
    function, positional, keywords = call.args
    callee = evaluator.value(function)
    if isinstance(callee, Class):
        callee = evaluator.attribute(Object(callee), "__init__")
    target = callee.function if isinstance(callee, Bound) else callee
    if not isinstance(target, Function):
        return
    slots = positional_names(target.signature)[isinstance(callee, Bound) :]
    certain = next((index for index, each in enumerate(positional) if each.op == "starred"), len(positional))
    given = dict(zip(slots, positional[:certain]))
    given.update({word.args[0]: each for word, each in keywords if word.op == "constant"})
    is_open = certain < len(positional) or any(word.op != "constant" for word, _ in keywords)
    for name, parameter in target.parameters.items():
        if parameter.args[0] is ANYTHING and (name in given or is_open):
            yield parameter, given.get(name, ANYTHING)


def agreed_arguments(evaluator: Evaluator, arguments: list[tuple[Term, Term]]) -> dict[Term, Value]:
    """The parameters that get the same from every call, None and their own value aside."""
    passed: dict[Term, set[Value]] = defaultdict(set)
    for parameter, argument in arguments:
        if argument is parameter or UNKNOWN in passed[parameter]:
            continue
        value = evaluator.value(argument)
        if not (isinstance(value, Known) and value.value is None):
            passed[parameter].add(as_parameter(evaluator, value))
    return {name: each.pop() for name, each in passed.items() if len(each) == 1 and UNKNOWN not in each}
