"""What a planted fault is, and the small kinds of damage that faults are made of."""

from __future__ import annotations

import functools
import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor import DTensor

Change = Callable[[torch.Tensor], object]  # works in place


class Call:
    """One call of a faulty function. Its arguments are attributes, and `first` is the first."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.function = function
        try:
            self.bound = inspect.signature(function).bind(*args, **kwargs)
        except ValueError:  # a method written in C++
            self.bound = inspect.signature(lambda *args, **kwargs: None).bind(*args, **kwargs)
        self.bound.apply_defaults()
        self.args = args
        self.first: Any = args[0] if args else None

    def __getattr__(self, name: str) -> Any:
        return self.bound.arguments[name]

    def run(self, /, **instead: Any) -> Any:
        self.bound.arguments.update(instead)
        return self.function(*self.bound.args, **self.bound.kwargs)


Effect = Callable[[Call], Any]


@dataclass(frozen=True)
class Fault:
    name: str
    dimension: str  # which of the generators' dimensions has to vary for it to show
    target: tuple[Any, str]  # a module may be given by its name, so that it is imported only if needed
    when: Callable[[Call], object]
    effect: Effect
    # "SELECTOR + KEYS": the selector holds the cases worth trying; with the keys, it is one that shows it.
    where: str

    @property
    def selector(self) -> str:
        return self.where.partition(" + ")[0]

    @property
    def witness(self) -> str:
        return self.where.replace(" + ", "/")

    def plant(self) -> None:
        owner, name = self.target
        if isinstance(owner, str):
            owner = importlib.import_module(owner)
        stock = getattr(owner, name)

        @functools.wraps(stock)
        def faulty(*args: Any, **kwargs: Any) -> Any:
            call = Call(stock, args, kwargs)
            return self.effect(call) if self.when(call) else stock(*args, **kwargs)

        is_static = isinstance(inspect.getattr_static(owner, name), staticmethod)
        setattr(owner, name, staticmethod(faulty) if is_static else faulty)


def is_last_rank() -> bool:
    return bool(dist.get_rank() == dist.get_world_size() - 1)


def local(tensor: Any) -> Any:
    tensor = getattr(tensor, "_local_tensor", tensor)
    return (tensor.trigger_wait() if hasattr(tensor, "trigger_wait") else tensor).data


def flip_bit(tensor: torch.Tensor, position: int) -> None:
    if tensor.numel():
        tensor.as_strided((1,), (1,), position).view(torch.uint8)[0] ^= 1


def nudge(tensor: torch.Tensor) -> None:
    """Flips the lowest bit of the last element."""
    flip_bit(
        tensor, tensor.storage_offset() + sum((n - 1) * s for n, s in zip(tensor.shape, tensor.stride()))
    )


def overrun(tensor: torch.Tensor) -> None:
    """Flips a bit just before the first element."""
    if tensor.storage_offset():
        flip_bit(tensor, tensor.storage_offset() - 1)


def through(dtype: torch.dtype) -> Change:
    return lambda tensor: tensor.copy_(tensor.to(dtype))


def times_world(tensor: torch.Tensor) -> None:
    tensor.mul_(dist.get_world_size())


def flush_subnormals(tensor: torch.Tensor) -> None:
    tensor.masked_fill_((tensor != 0) & (tensor.abs() < torch.finfo(tensor.dtype).tiny), 0)


def keep(tensor: torch.Tensor) -> None:
    """No change."""


def then(change: Change, buffer: Callable[[Call], Any] = lambda call: call.first) -> Effect:
    """Makes the call, and then changes one of its buffers."""

    def effect(call: Call) -> Any:
        result = call.run()
        if hasattr(result, "wait") and not isinstance(result, torch.Tensor):
            result.wait()
        change(local(buffer(call)))
        return result

    return effect


def before(action: Callable[[Call], object]) -> Effect:
    def effect(call: Call) -> Any:
        action(call)
        return call.run()

    return effect


def after(action: Callable[[Call], object]) -> Effect:
    def effect(call: Call) -> Any:
        result = call.run()
        action(call)
        return result

    return effect


def skip(call: Call) -> None:
    """Leaves the call out."""


class Tamper(torch.autograd.Function):  # type: ignore[misc]
    """The identity, but for one change in the forward, the next in the backward, and so on."""

    @staticmethod
    def forward(ctx: Any, tensor: Any, changes: tuple[Change, ...]) -> Any:
        ctx.later = changes[1:] or (keep,)
        changed = local(tensor).clone()
        changes[0](changed)
        return DTensor(changed, tensor._spec, requires_grad=False) if isinstance(tensor, DTensor) else changed

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> Any:
        return Tamper.apply(gradient, ctx.later), None


def result(*changes: Change) -> Effect:
    """Changes what the call returns; further changes are made in the backward and the double backward."""
    return lambda call: Tamper.apply(call.run(), changes)


def raises(call: Call) -> None:
    raise RuntimeError(f"a planted fault in {call.function.__name__}")
