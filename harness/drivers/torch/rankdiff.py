"""What a file of the user's own cases imports. docs/your-cases.md and docs/parity.md are its manual."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, Union, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Mesh = Union[int, Sequence[int], Mapping[str, int]]
# The names of each mesh's dimensions, if it has any, by its shape.
Meshes = dict[tuple[int, ...], tuple[str, ...]]

NO_EXPECTATION = object()
LONGEST_TIMEOUT = 86400


@dataclass
class Training:
    model: Callable[[], Any]
    batch: Callable[[], Any]
    loss: Callable[[Any, Any], Any]
    data: tuple[str | int, ...]
    optimizer: Callable[[Any], Any] | None
    steps: int

    def data_dims(self, names: tuple[str, ...]) -> list[int]:
        return sorted({dim if isinstance(dim, int) else names.index(dim) for dim in self.data})


@dataclass
class UserCase:
    function: Callable[..., Any]
    meshes: Meshes
    timeout: float | None
    expect: Any = NO_EXPECTATION
    noise: bool = False
    training: Training | None = None  # for a parity case


CASES: dict[str, UserCase] = {}


def _meshes_of(mesh: Mesh | None, meshes: Sequence[Mesh]) -> Meshes:
    if not isinstance(meshes, (list, tuple)):
        raise TypeError(f"meshes is a list of meshes, not {meshes!r}; for one, write mesh=")
    found: Meshes = {}
    for one in [*([] if mesh is None else [mesh]), *meshes] or [2]:
        names = tuple(one) if isinstance(one, Mapping) else ()
        extents: Any = list(one.values()) if isinstance(one, Mapping) else one
        shape = tuple(extents) if isinstance(extents, (tuple, list)) else (extents,)
        if not (
            shape
            and all(type(extent) is int and extent > 0 for extent in shape)
            and all(isinstance(name, str) and name for name in names)
        ):
            raise ValueError(
                "a mesh is a number of ranks, or a tuple or a dict of them, "
                f'such as 2, (2, 2) or {{"dp": 2, "tp": 2}}, not {one!r}'
            )
        if found.setdefault(shape, names) != names:
            raise ValueError(f"two meshes have the shape {shape}, and so the same id; write two cases")
    return found


def _checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and not (type(timeout) in (int, float) and 0 < timeout <= LONGEST_TIMEOUT):
        raise ValueError(f"timeout is a number of seconds, at most {LONGEST_TIMEOUT}, not {timeout!r}")
    return timeout


def _register(new: UserCase) -> None:
    function, name = new.function, new.function.__name__
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"a case needs a name in ASCII, which {name!r} is not")
    if name in CASES and CASES[name].function.__code__ != function.__code__:
        raise ValueError(f"two cases are called {name}")
    earlier = CASES.get(name)
    if earlier and earlier.function is function:
        raise ValueError(f"{name} has the decorator twice; give it one, with meshes=[...]")
    if earlier and earlier.function.__code__ is function.__code__:
        raise ValueError(f"two cases are called {name}; give each function its own __name__")
    CASES[name] = new


@overload
def case(function: Function, /) -> Function: ...
@overload
def case(
    *,
    mesh: Mesh | None = ...,
    meshes: Sequence[Mesh] = ...,
    expect: Any = ...,
    noise: bool = ...,
    timeout: float | None = ...,
) -> Callable[[Function], Function]: ...
def case(
    function: Any = None,
    /,
    *,
    mesh: Mesh | None = None,
    meshes: Sequence[Mesh] = (),
    expect: Any = NO_EXPECTATION,
    noise: bool = False,
    timeout: float | None = None,
) -> Any:
    """Makes `function(rank, mesh, device)` a case, on each of the meshes; by default on two ranks.

    `expect` is what every rank must return, or a function with the same arguments that gives it.
    With `noise`, a change between builds that is of the size of rounding is a drift, and no regression.
    """
    shapes, seconds = _meshes_of(mesh, meshes), _checked_timeout(timeout)
    if not isinstance(noise, bool):
        raise TypeError(f"noise is True or False, not {noise!r}; the type of each value sets its limit")

    def register(function: Function) -> Function:
        _register(UserCase(function, shapes, seconds, expect, noise))
        return function

    if function is not None and not callable(function):
        raise TypeError("name the argument, as in @rankdiff.case(mesh=2)")
    return register if function is None else register(function)


def parity(
    *,
    model: Callable[[], Any],
    batch: Callable[[], Any],
    loss: Callable[[Any, Any], Any],
    mesh: Mesh | None = None,
    meshes: Sequence[Mesh] = (),
    data: str | int | Sequence[str | int] | None = None,
    optimizer: Callable[[Any], Any] | None = None,
    steps: int = 1,
    timeout: float | None = None,
) -> Callable[[Function], Function]:
    """Compares the training of `model()` with that of what `function(model, mesh)` makes of it.

    `batch()` gives the global batch, which is split over the mesh dimensions that `data` names.
    `loss(model, batch)` gives the mean loss over the batch that it gets.
    """
    shapes, seconds = _meshes_of(mesh, meshes), _checked_timeout(timeout)
    given = {"model": model, "batch": batch, "loss": loss, "optimizer": optimizer or parity}
    for argument, value in given.items():
        if not callable(value) or hasattr(type(value), "named_parameters"):
            raise TypeError(f"{argument} must be a function that makes one, not a {type(value).__name__}")
    if type(steps) is not int or steps < 1:
        raise ValueError(f"steps is a whole number from 1, not {steps!r}")
    dims = () if data is None else (data,) if isinstance(data, (str, int)) else tuple(data)
    for shape, names in shapes.items():
        for dim in dims:
            if dim not in names and not (type(dim) is int and 0 <= dim < len(shape)):
                choices = list(names or range(len(shape)))
                raise ValueError(f"data names {dim!r}, but the dimensions of the mesh are {choices}")

    def register(function: Function) -> Function:
        training = Training(model, batch, loss, dims, optimizer, steps)
        _register(UserCase(function, shapes, seconds, training=training))
        return function

    return register
