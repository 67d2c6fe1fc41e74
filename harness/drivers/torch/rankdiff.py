"""What a file of the user's own cases imports. docs/your-cases.md is its manual."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, Union, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Mesh = Union[int, Sequence[int]]

NO_EXPECTATION = object()


@dataclass
class UserCase:
    function: Callable[..., Any]
    meshes: list[tuple[int, ...]]
    expect: Any


CASES: dict[str, UserCase] = {}


def _shape_of(mesh: Mesh) -> tuple[int, ...]:
    shape = tuple(mesh) if isinstance(mesh, (tuple, list)) else (mesh,)
    if not shape or not all(type(extent) is int and extent > 0 for extent in shape):
        raise ValueError(f"a mesh is a number of ranks or a tuple of them, such as 2 or (2, 2), not {mesh!r}")
    return shape


@overload
def case(function: Function, /) -> Function: ...
@overload
def case(
    *, mesh: Mesh | None = ..., meshes: Sequence[Mesh] = ..., expect: Any = ...
) -> Callable[[Function], Function]: ...
def case(
    function: Any = None,
    /,
    *,
    mesh: Mesh | None = None,
    meshes: Sequence[Mesh] = (),
    expect: Any = NO_EXPECTATION,
) -> Any:
    """Makes `function(rank, mesh, device)` a case, on each of the meshes; by default on two ranks.

    `expect` is what every rank must return, or a function with the same arguments that gives it.
    """
    shapes = [_shape_of(one) for one in [*([] if mesh is None else [mesh]), *meshes] or [2]]

    def register(function: Function) -> Function:
        name = function.__name__
        if not (name.isascii() and name.isidentifier()):
            raise ValueError(f"a case needs a name in ASCII, which {name!r} is not")
        if name in CASES and CASES[name].function.__code__ != function.__code__:
            raise ValueError(f"two cases are called {name}")
        earlier = CASES.get(name)
        if earlier and earlier.function is function:
            raise ValueError(f"{name} has the decorator twice; give it one, with meshes=[...]")
        if earlier and earlier.function.__code__ is function.__code__:
            raise ValueError(f"two cases are called {name}; give each function its own __name__")
        CASES[name] = UserCase(function, shapes, expect)
        return function

    if function is not None and not callable(function):
        raise TypeError("name the argument, as in @rankdiff.case(mesh=2)")
    return register if function is None else register(function)
