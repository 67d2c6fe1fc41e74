"""What `operator` and `sequence` share: their operands, what they report, and what counts as a refusal."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, debug, distribute_tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from rankdiff_program import Case, absent, dispatches, refuses
from rankdiff_refusal import first_of_chain, is_refusal

from ._dtensor import placement, placements

Observed = dict[str, torch.Tensor]


def forget_earlier_calls(case: Case) -> None:
    if not case["in_script"]:
        if hasattr(debug, "_clear_sharding_prop_cache"):
            debug._clear_sharding_prop_cache()
        else:
            DTensor._op_dispatcher.sharding_propagator.propagate_op_sharding.cache_clear()


def wrapped(how: dict[str, Any], part: torch.Tensor, mesh: Any) -> Any:
    if not how["placements"]:
        return part
    return DTensor.from_local(
        part, mesh, placements(how["placements"]), shape=torch.Size(how["shape"]), stride=tuple(how["stride"])
    )


def placed(whole: torch.Tensor, where: str, like: Any) -> Any:
    """A DTensor on the mesh of `like`, if that is one. Without such a dimension, it is replicated."""
    if not isinstance(like, DTensor):
        return whole
    wanted = [Replicate()] * like.device_mesh.ndim
    if where == "same":
        wanted = [Replicate() if p.is_partial() else p for p in like.placements]
    elif where == "Psum" and whole.is_floating_point():
        own = whole * (like.device_mesh.size(0) if like.device_mesh.get_local_rank(0) == 0 else -1)
        return DTensor.from_local(own, like.device_mesh, [Partial(), *wanted[1:]])
    elif where.startswith("S") and whole.ndim:
        wanted[0] = placement(where)
    return distribute_tensor(whole, like.device_mesh, wanted, src_data_rank=None)


def snapshot(value: Any) -> torch.Tensor:
    if isinstance(value, DTensor):
        # Only DTensor knows what its private kinds of Partial, such as that of a norm, mean.
        if not value.is_complex() and all(type(p) is Partial or not p.is_partial() for p in value.placements):
            return DTensor(value._local_tensor.detach().clone(), value._spec, requires_grad=False)
        with torch.no_grad():  # detach is an operator with a rule of its own, and may reduce first
            value = value.full_tensor()
    plain = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None).detach().clone()
    return torch.view_as_real(plain) if plain.is_complex() else plain


def alias_of(value: Any) -> Any:
    """Shares the memory, as a view does, without asking DTensor for a rule."""
    if isinstance(value, DTensor):
        return DTensor(value._local_tensor.detach(), value._spec, requires_grad=False)
    return value.detach()


def view_flat(values: list[Any]) -> None:
    """O1: a contiguous tensor can be viewed. That can only fail if its shard is not contiguous too."""
    for value in values:
        if isinstance(value, DTensor) and value.is_contiguous() and not value._local_tensor.is_contiguous():
            problem = ""
            try:
                with torch.no_grad():
                    value.view(-1)
            except RuntimeError as error:
                problem = str(error)
            if "view size is not compatible" in problem:  # any other is a refusal to flatten such shards
                raise RuntimeError("the result says that it is contiguous, but view(-1) fails")


def gradients(case: Case, results: list[Any], leaves: list[Any], numbers: torch.Tensor) -> Any:
    outputs = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
    incoming = [
        placed(numbers[torch.arange(y.numel()) % len(numbers)].view(y.shape).to(y.dtype), case["incoming"], y)
        for y in outputs
    ]
    return torch.autograd.grad(outputs, leaves, incoming, allow_unused=True) if outputs else ()


def tensors_in(result: Any) -> list[Any]:
    return [item for item in tree_leaves(result) if item is not None]


def excuse(case: Case, error: Exception) -> None:
    """O4: DTensor's own code may turn a call down. A kernel that fails on the shards it was given may not."""
    if case["in_script"] and case["refusals"] != "some":
        if case["refusals"] == "any":
            refuses()
        return
    first = first_of_chain(error)
    if lacking := re.search(r"(\S+) does not have a sharding strategy", str(first)):
        absent(f"DTensor has no sharding rule for {lacking[1]}")
    last = traceback.extract_tb(first.__traceback__)[-1]
    is_own = "distributed/tensor" in last.filename and str(last.line).startswith("raise ")
    is_fault = isinstance(first, AssertionError) or re.search("got mixed torch.Tensor|MaskBuffer", str(first))
    if (is_own and is_refusal(first) and not is_fault) or type(first).__name__.endswith(
        ("OutputShapeException", "DependentOutputException")
    ):
        refuses()


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen.add(str(function))
        return function(*args, **(kwargs or {}))


def record_operators(make_the_call: Callable[[], Any]) -> Any:
    """Apart from the call that gives the twin's values, since torch takes other paths under a mode."""
    with Recorder() as recorder:
        result = make_the_call()
    dispatches(recorder.seen)
    return result
