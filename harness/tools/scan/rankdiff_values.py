"""What a term can stand for on one build, and the few operations on plain values that version tests use."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable, ClassVar, Union

from rankdiff_terms import CTX, INSTANCE, Class, Function, Term


@dataclass(frozen=True)
class Known:
    value: Any
    probed: bool = False  # it comes of asking the build, so that a test of it is a guard
    versioned: bool = False  # it is the build's version, or a part of it


@dataclass(frozen=True)
class Torch:
    """Something of torch's: a module to import, and the attributes to take from it."""

    INSTANCE: ClassVar = INSTANCE
    CTX: ClassVar = CTX
    INSIDE: ClassVar = (INSTANCE, CTX)

    module: str
    steps: tuple[str, ...] = ()
    exact: bool = True  # false for an instance that may be of a subclass

    def child(self, step: str) -> Torch:
        return Torch(self.module, (*self.steps, step), self.exact)

    def name(self) -> str:
        steps = ("ctx" if step == self.CTX else step for step in self.steps if step != self.INSTANCE)
        return ".".join([self.module, *steps])


@dataclass(frozen=True)
class Outside:
    """A name from the standard library or a third party."""

    name: str


@dataclass(frozen=True)
class Place:
    """A module or folder of the project."""

    key: str


@dataclass(frozen=True)
class Object:
    """An instance of one of the project's classes."""

    cls: Class
    through_super: bool = False


@dataclass(frozen=True)
class Bound:
    function: Function | str  # a name is a method of a known value
    receiver: Value


@dataclass(frozen=True)
class Items:
    """A container, of whose contents the classes are known."""

    values: tuple[Value, ...]  # one for all of its values, unless `by_position`
    by_position: bool = False
    keys: Value | None = None  # of a dictionary


@dataclass(frozen=True, eq=False)
class Table:
    """A dictionary, as written."""

    entries: dict[object, Term]


@dataclass(frozen=True, eq=False)
class Doubt:
    probed: bool


UNKNOWN = Doubt(False)
OPAQUE = Doubt(True)  # it depends on the build in a way that was not followed: as a test, it guards both arms

Value = Union[Known, Torch, Outside, Place, Object, Bound, Items, Table, Doubt, Function, Class]


def is_probed(value: Value) -> bool:
    return isinstance(value, (Known, Doubt)) and value.probed


def is_flag(value: Value) -> bool:
    return isinstance(value, Known) and (value.value is None or isinstance(value.value, bool))


def doubt(values: Sequence[Value]) -> Doubt:
    """What comes of these values by a way that is not followed."""
    return (
        OPAQUE
        if any(each is OPAQUE or (isinstance(each, Known) and each.versioned) for each in values)
        else UNKNOWN
    )


def as_probed(value: Value) -> Value:
    return Known(value.value, True, value.versioned) if isinstance(value, Known) else value


def one_of(values: Sequence[Value]) -> Value:
    """What is sure of a value that is any of these. None is taken for "not set yet"."""
    known = [each for each in values if isinstance(each, Known)]
    if known and len(known) == len(values) and all(each.value == known[0].value for each in known):
        return max(known, key=lambda each: (each.versioned, each.probed))
    rest = [each for each in values if not (isinstance(each, Known) and each.value is None)]
    if rest and all(each == rest[0] for each in rest) and (not isinstance(rest[0], Known) or rest[0].probed):
        return rest[0]
    has_flags_only = all(each is OPAQUE or isinstance(each, Known) for each in values)
    return doubt(values if has_flags_only else known)


class Version:
    """As much of PEP 440 as torch's releases and nightlies need."""

    def __init__(self, text: object) -> None:
        match = re.fullmatch(r"v?(\d+(?:\.\d+)*)[.-]?(?:(dev|a|b|rc|post)(\d*))?[^+]*(\+.*)?", str(text))
        if not match:
            raise ValueError(text)
        self.text, self.base_version, self.public = str(text), match[1], str(text).partition("+")[0]
        self.release = self.version = tuple(map(int, match[1].split(".")))
        padded = (*self.release, 0, 0, 0)[:4]
        self.major, self.minor, self.micro = padded[:3]
        stage = ["dev", "a", "b", "rc", None, "post"].index(match[2])
        self.key = (padded, stage, int(match[3] or 0), bool(match[4]))

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


class TorchVersion(str):
    """`torch.__version__` compares as a version, even with a string. What is made from it does not."""


ORDERINGS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {**ORDERINGS, "Eq": operator.eq, "NotEq": operator.ne}


def compare(name: str, left: Any, right: Any) -> Any:
    if name in ("In", "NotIn"):
        return (left in right) == (name == "In")
    if name in ("Is", "IsNot"):
        return (type(left) is type(right) and left == right) == (name == "Is")
    if isinstance(left, (Version, TorchVersion)) or isinstance(right, (Version, TorchVersion)):
        left, right = (
            Version(".".join(map(str, each)) if isinstance(each, tuple) else each).key
            for each in (left, right)
        )
    return COMPARISONS[name](left, right)


def multiply(left: Any, right: Any) -> Any:
    if abs(left) + abs(right) > 1e9:
        raise ValueError
    return left * right


OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": multiply,
    "USub": operator.neg,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "Subscript": lambda whole, part: whole[slice(*part) if isinstance(part, tuple) else part],
    "Slice": lambda *ends: ends,
    "Tuple": lambda *elements: elements,
    "JoinedStr": lambda *parts: "".join(map(str, parts)),
    "integers": lambda parts: tuple(map(int, parts)),
    "builtins.str": str,
    "builtins.int": int,
    "builtins.float": float,
    "builtins.bool": bool,
    "builtins.tuple": tuple,
    "builtins.list": tuple,
    "builtins.len": len,
    "torch.torch_version.TorchVersion": TorchVersion,
    **{f"operator.{each.__name__}": functools.partial(compare, name) for name, each in COMPARISONS.items()},
    **dict.fromkeys(("parse", "Version", "parse_version", "LooseVersion"), Version),
}
LONGEST = 200  # doubling a text line after line would fill the memory
TEXT_METHODS = {"split", "rsplit", "partition", "startswith", "endswith", "strip", "lower", "join"}


def apply(function: Callable[..., Any] | None, operands: Sequence[Value]) -> Value:
    """Runs one of the functions above, which are ours, on constants."""
    known = [each for each in operands if isinstance(each, Known)]
    if function is None or len(known) < len(operands):
        return doubt(operands)
    if any(isinstance(each.value, (str, bytes, tuple)) and len(each.value) > LONGEST for each in known):
        return doubt(operands)
    try:
        result = function(*(each.value for each in known))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return doubt(operands)
    if isinstance(result, (list, tuple)):
        if any(isinstance(each, tuple) for each in result):
            return doubt(operands)
        result = tuple(result)
    versioned = any(each.versioned for each in known) and not isinstance(result, bool)
    return Known(result, any(each.probed for each in known), versioned)
