"""What a suite's program imports from rankdiff. docs/drivers.md says how to write one."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any, NoReturn, Optional, TypeVar

# The keys of the case, its `id` and `backend`, and the arguments of its plan.
Case = Mapping[str, Any]
# The local variables of `run`, or None if the rank has no part in the case.
Results = Optional[dict[str, Any]]

Made = TypeVar("Made")

# What the running case has declared, for the reply.
declared: dict[str, Any] = {}


class AbsentError(Exception):
    """The build lacks a name or an argument that the program needs."""


class SetUpError(Exception):
    """A mesh or a group could not be made, so the call under test never ran."""


class CannotJudgeError(Exception):
    """Something about the user's case would make a pass mean nothing. The message says what to change."""


class ChildError(Exception):
    """A process that the program started has failed. The arguments are the cause and its last output."""


def absent(why: str) -> NoReturn:
    raise AbsentError(why)


def may_leave_messages() -> None:
    """If the case does not pass, a send may still be waiting, so the next case gets new ranks."""
    declared["leaves_messages"] = True


def refuses() -> None:
    """The exception that is being handled is a refusal. Some plans allow no other."""
    declared["declared_refusal"] = True


def written(expression: str) -> Any:
    """The value of an expression that the plan gives as text. A script has the expression in its place."""
    caller = sys._getframe(1)
    return eval(compiled(expression), caller.f_globals, caller.f_locals)


def dispatches(overloads: set[str]) -> None:
    """For a twin: the operator overloads that its call comes down to."""
    declared["dispatched"] = sorted(overloads.union(declared.get("dispatched", ())))


def set_up(make: Callable[..., Made]) -> Callable[..., Made]:
    """Keeps what the function makes for as long as the ranks live, since making a group is a collective."""

    @functools.cache
    def made_once(*arguments: Any, **keywords: Any) -> Made:
        try:
            return make(*arguments, **keywords)
        except Exception as error:
            raise SetUpError from error

    return made_once


@functools.lru_cache(maxsize=4096)
def compiled(expression: str) -> CodeType:
    return compile(expression, "<name>", "eval")


@functools.lru_cache(maxsize=256)
def _takes(function: Any, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def require(name: str, keyword: str = "") -> None:
    """Ends the case as unsupported unless the caller's dotted name exists and takes the keyword."""
    caller = sys._getframe(1)
    try:
        found = eval(compiled(name), caller.f_globals, caller.f_locals)
    except AttributeError:
        absent(f"the build has no {name}")
    if keyword and not _takes(found, keyword):
        absent(f"the build's {name} takes no {keyword}")
