"""Signatures as plain data: reading them from live objects, and binding a call to one."""

from __future__ import annotations

import enum
import inspect
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

ONLY_POSITIONAL, EITHER, STAR, ONLY_KEYWORD, STARS = range(5)  # as inspect numbers them
UNSPELLED = "..."  # a default that has no stable text

Parameter = tuple[str, int, Any]  # name, kind, and the default's text or None
Signature = Sequence[Parameter]


class Shape(NamedTuple):
    """The arguments of a call, without their values."""

    positional: int
    keywords: Sequence[str]
    more_positional: bool = False
    more_keywords: bool = False


def positional_names(signature: Signature) -> list[str]:
    return [name for name, kind, _ in signature if kind <= EITHER]


def omitted(signature: Signature, shape: Shape) -> list[Parameter]:
    """The parameters that the call certainly does not give."""
    given = {*positional_names(signature)[: shape.positional], *shape.keywords}
    return [
        (name, kind, default)
        for name, kind, default in signature
        if kind not in (STAR, STARS)
        and name not in given
        and not (shape.more_positional and kind <= EITHER)
        and not (shape.more_keywords and kind != ONLY_POSITIONAL)
    ]


def refusal(signature: Signature, shape: Shape) -> str:
    """Why the call cannot bind, to follow the function's name; empty if it may."""
    kinds = {name: kind for name, kind, _ in signature}
    slots = positional_names(signature)
    if shape.positional > len(slots) and STAR not in kinds.values():
        return f"does not take {shape.positional} positional argument{'s' * (shape.positional != 1)}"
    for keyword in shape.keywords:
        if kinds.get(keyword) == EITHER and keyword in slots[: shape.positional]:
            return f"gets '{keyword}' twice"
        if kinds.get(keyword) not in (EITHER, ONLY_KEYWORD) and STARS not in kinds.values():
            return f"does not take the keyword '{keyword}'"
    needed = [name for name, _, default in omitted(signature, shape) if default is None]
    return f"needs the argument '{needed[0]}'" if needed else ""


def refusal_by_all(overloads: Sequence[Signature], shape: Shape) -> str:
    reasons = {refusal(signature, shape) for signature in overloads}
    if not reasons or "" in reasons:
        return ""
    return reasons.pop() if len(reasons) == 1 else "has no overload for these arguments"


def without_self(signature: Signature) -> Signature:
    return signature[1:] if signature and signature[0][1] <= EITHER else signature


def spell(overloads: Sequence[Signature]) -> str:
    def one(signature: Signature) -> str:
        words: list[str] = []
        for name, kind, default in signature:
            if kind == ONLY_KEYWORD and not any(word.startswith("*") for word in words):
                words.append("*")
            stars = {STAR: "*", STARS: "**"}.get(kind, "")
            words.append(stars + name + ("" if default is None else f"={default}"))
        return f"({', '.join(words)})"

    return " or ".join(map(one, overloads))


def default_text(value: object) -> str:
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, (tuple, list)) and UNSPELLED not in map(default_text, value):
        return repr(tuple(value))
    plain = value is None or isinstance(value, (int, float, str, bytes))
    if plain or type(value).__name__ in ("dtype", "device", "layout", "memory_format", "timedelta"):
        return repr(value)
    return UNSPELLED


def split_parameters(text: str) -> list[str]:
    """Cuts what follows an opening bracket at its own commas, up to the bracket that closes it."""
    parts, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|->|.""", text):
        depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
        if depth < 0:
            break
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def from_pybind(name: str, doc: str) -> list[Signature]:
    overloaded = "\nOverloaded function." in doc
    start = r"^\d+\. " if overloaded else r"\A"
    overloads: list[Signature] = []
    for text in re.findall(rf"{start}{re.escape(name)}\((.*)", doc, re.MULTILINE):
        signature: list[Parameter] = []
        kind = EITHER
        for part in split_parameters(text):
            head, has_default, default = part.partition(" = ")
            word = head.partition(":")[0]
            if word.startswith("**"):
                signature.append((word[2:], STARS, None))
            elif word.startswith("*"):
                signature += [(word[1:], STAR, None)] if word[1:] else []
                kind = ONLY_KEYWORD
            elif word != "/":
                shown = UNSPELLED if " at 0x" in default else default
                signature.append((word, kind, shown if has_default else None))
        overloads.append(signature)
    return overloads


def of_code(function: Any) -> Signature:
    """`inspect.signature` would believe `__signature__`, which torch sets for the sake of its manual."""
    code, defaults = function.__code__, function.__defaults__ or ()
    names, slots = code.co_varnames, code.co_argcount
    given = {**dict(zip(reversed(names[:slots]), reversed(defaults))), **(function.__kwdefaults__ or {})}
    kinds = [ONLY_POSITIONAL] * code.co_posonlyargcount + [EITHER] * (slots - code.co_posonlyargcount)
    kinds += [ONLY_KEYWORD] * code.co_kwonlyargcount
    kinds += [STAR] * bool(code.co_flags & inspect.CO_VARARGS)
    kinds += [STARS] * bool(code.co_flags & inspect.CO_VARKEYWORDS)
    found = [
        (name, kind, default_text(given[name]) if name in given else None) for name, kind in zip(names, kinds)
    ]
    return sorted(found, key=lambda parameter: parameter[1])


def of_function(function: Any) -> list[Signature]:
    if inspect.ismethod(function):
        return list(map(without_self, of_function(function.__func__)))
    function = getattr(function, "__func__", function)
    if inspect.isbuiltin(function):
        # The docstrings of torch's other native functions are prose, and leave overloads out.
        owner = type(function.__self__).__name__
        is_pybind = owner == "PyCapsule" or "pybind11" in owner
        return from_pybind(function.__name__, function.__doc__ or "") if is_pybind else []
    if not inspect.isfunction(function):
        return of_function(function.__wrapped__) if hasattr(function, "cache_info") else []
    signature = of_code(function)
    if not hasattr(function, "__wrapped__") or not any(kind == STARS for _, kind, _ in signature):
        return [signature]
    # A decorator that counts or removes arguments may accept what the function under it does not.
    rewrites = {"pop", "len"} & set(function.__code__.co_names)
    return [] if rewrites else of_function(function.__wrapped__)


def of_class(cls: Any) -> list[Signature]:
    if inspect.isfunction(type(cls).__call__):  # the metaclass decides
        return []
    found = [
        [without_self(signature) for signature in of_function(method)]
        for method in (cls.__init__, cls.__new__)
    ]
    telling = [each for each in found if any(kind not in (STAR, STARS) for s in each for _, kind, _ in s)]
    return (telling or found)[0]


def overloads_of(thing: object) -> list[Signature]:
    """Empty if they cannot be known."""
    try:
        return of_class(thing) if inspect.isclass(thing) else of_function(thing)
    except Exception:  # torch has objects that raise on any question
        return []
