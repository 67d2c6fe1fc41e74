"""The `operator` suite: one call on DTensors, forward and backward. The plan has the call's text."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
import torch.nn.functional as F  # noqa: F401  the calls use it
from torch.nn.attention import SDPBackend, sdpa_kernel  # noqa: F401
from torch.utils._pytree import tree_map

from rankdiff_program import Case, Results, absent, written
from rankdiff_rules import sharding_rules

from ._calls import (
    Observed,
    alias_of,
    excuse,
    forget_earlier_calls,
    gradients,
    placed,
    record_operators,
    snapshot,
    tensors_in,
    view_flat,
    wrapped,
)
from ._compile import fresh_settings
from ._dtensor import mesh_of


def distributed(factory: Any, like: Any, *arguments: Any, **keywords: Any) -> Any:
    """DTensor's factory of that name, for the shape and the placements of `like`."""
    if not hasattr(like, "placements"):
        return factory(like.shape, *arguments, device=like.device, **keywords)
    return getattr(torch.distributed.tensor, factory.__name__)(
        like.shape, *arguments, device_mesh=like.device_mesh, placements=like.placements, **keywords
    )


def prepared(case: Case, operands: list[Any]) -> tuple[list[Any], list[Any]]:
    """The arguments of the call, and those of the operands that get a gradient."""
    leaves = [operands[i].requires_grad_() for i in case["leaves"]]
    if case["order"] and case["writes"]:
        operands = [x.clone() if x.requires_grad else x for x in operands]
    if case["needs_out"]:
        like = written(case["functional"])(*operands)
        operands.append(
            tree_map(
                lambda y: placed(torch.ones(y.shape, dtype=y.dtype, device=y.device), case["out"], y), like
            )
        )
    return operands, leaves


def erase(results: list[Any]) -> None:
    """If one shares its memory with an operand or a cache, the next call shows it."""
    with torch.no_grad():
        for result in results:
            if isinstance(result, torch.Tensor):
                (result.to_local() if hasattr(result, "placements") else result).zero_()


def observe(
    case: Case, observed: Observed, how: str, call: Any, operands: list[Any], numbers: Any
) -> list[Any]:
    """Returns the results and the gradients."""
    if case["random"]:
        torch.manual_seed(case["seed"])
    operands, leaves = prepared(case, operands)
    views = [alias_of(out) for out in tensors_in(operands[-1])] if case["needs_out"] else []
    results = tensors_in(call(*operands))
    if case["writes"]:
        results = results or operands[:1]
    for i, result in enumerate(results):
        kind = "draw" if case["random"] and i == 0 else "result"
        observed[f"/the forward/{how}{kind}/#{i}"] = snapshot(result)
    for i, operand in enumerate(tensors_in(operands)):
        observed[f"/the forward/{how}operand/#{i}"] = snapshot(operand)
    for i, view in enumerate(views):
        observed[f"/the forward/{how}view of out/#{i}"] = snapshot(view)
    if case["write"]:
        results[-1].mul_(2)
        observed[f"/a write to the result/{how}live tensor/#0"] = snapshot(operands[0])
    of_leaves = gradients(case, results, leaves, numbers) if case["order"] else ()
    for i, gradient in zip(case["leaves"], of_leaves):
        if gradient is not None:
            observed[f"/the backward/{how}gradient/operand {i}"] = snapshot(gradient)
    if case["again"]:
        if case["makes_new"]:
            erase(results)
        for i, result in enumerate(tensors_in(call(*operands))):
            observed[f"/the same call again/{how}repeated result/#{i}"] = snapshot(result)
    return [*results, *of_leaves]


def operands_of(case: Case, name: str, parts: list[torch.Tensor], mesh: Any) -> list[Any]:
    """Copies, where the parts are needed again or the mode asks for its own tensors."""
    if case["compile"] or case["inference"]:
        return [wrapped(how, parts[i].clone(), mesh) for i, how in enumerate(case[name])]
    return [wrapped(how, parts[i], mesh) for i, how in enumerate(case[name])]


def call_first(case: Case, call: Any, operands: list[Any], numbers: torch.Tensor) -> None:
    """It only fills the caches. What it returns or raises is a case of its own."""
    with contextlib.suppress(Exception):
        leaves = [operands[i].requires_grad_() for i in case["leaves"] if not case["writes"]]
        results = tensors_in(call(*operands))
        for result in results:
            snapshot(result)  # an embedding holds on to its mask until it is reduced
        gradients(case, results, leaves, numbers)


def with_partial_gradient(call: Any, like: Any) -> Any:
    """torch.compile moves a gradient to where the result lies, so a Partial one must arise in the graph."""
    one = placed(torch.ones((), dtype=torch.float32, device=like.device), "Psum", like)
    return lambda *operands: [y * one if y.requires_grad else y for y in tensors_in(call(*operands))]


def require_compilable(case: Case, call: Any, whole: list[torch.Tensor], numbers: torch.Tensor) -> None:
    try:
        observe(
            case, {}, "", torch.compile(call, **fresh_settings(case)), [x.clone() for x in whole], numbers
        )
    except Exception:
        absent("torch.compile cannot make this call on plain tensors either")


def run(
    case: Case,
    device: torch.device,
    parts: list[torch.Tensor],
    first_parts: list[torch.Tensor],
    whole: list[torch.Tensor],
    numbers: torch.Tensor,
) -> Results:
    if (
        case["needed_rule"]
        and not case["in_script"]
        and f"aten.{case['needed_rule']}.default" not in sharding_rules()
    ):
        absent(f"DTensor has no sharding rule for aten.{case['needed_rule']}.default")
    forget_earlier_calls(case)
    mesh = mesh_of(case, device)
    observed: Observed = {}
    call = written(case["source"])
    if case["incoming"] == "inside":
        call = with_partial_gradient(call, operands_of(case, "parts", parts, mesh)[0])
    if case["before"]:
        first = call if case["first_source"] == case["source"] else written(case["first_source"])
        call_first(case, first, operands_of(case, "first_parts", first_parts, mesh), numbers)
    with torch.inference_mode() if case["inference"] else contextlib.nullcontext():
        try:
            results = observe(case, observed, "", call, operands_of(case, "parts", parts, mesh), numbers)
        except Exception as error:
            excuse(case, error)
            raise
    if case["compile"]:
        settings = fresh_settings(case)
        if case["before"]:
            operands = operands_of(case, "first_parts", first_parts, mesh)
            call_first(case, torch.compile(first, **settings), operands, numbers)
        try:
            operands = operands_of(case, "parts", parts, mesh)
            results += observe(
                case, observed, "compiled ", torch.compile(call, **settings), operands, numbers
            )
        except Exception:
            if not case["in_script"]:
                require_compilable(case, written(case["source"]), whole, numbers)
            raise
    view_flat(results)  # last, since it may raise on some ranks only
    return locals()


def twin(case: Case, whole: list[torch.Tensor], numbers: torch.Tensor) -> Results:
    observed: Observed = {}
    call = written(case["source"])
    with torch.inference_mode() if case["inference"] else contextlib.nullcontext():
        try:
            for how in ["", "compiled "] if case["compile"] else [""]:
                observe(case, observed, how, call, [x.clone() for x in whole], numbers)
        except Exception as error:
            if not case["in_script"]:
                absent(f"one process cannot make this call either: {error!r}"[:200])
            raise
        if not case["in_script"]:
            record_call(case, call, [x.clone() for x in whole])
    return locals()


def record_call(case: Case, call: Any, operands: list[Any]) -> None:
    operands, leaves = prepared(case, operands)
    results = record_operators(lambda: tensors_in(call(*operands))) or operands[:1]
    outputs = [y for y in results if case["order"] and y.requires_grad]
    if outputs:
        incoming = [torch.ones_like(y) for y in outputs]
        record_operators(lambda: torch.autograd.grad(outputs, leaves, incoming, allow_unused=True))
