"""The `sequence` suite: a few calls on DTensors. After each, every live tensor is reported."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.tensor import DTensor, Replicate

from rankdiff_program import Case, Results, written

from ._calls import Observed, excuse, forget_earlier_calls, gradients, record_operators, snapshot, wrapped
from ._compile import fresh_settings
from ._dtensor import mesh_of, placement


def moved(x: Any, where: str) -> Any:
    """A copy, since it is open whether `redistribute` makes one."""
    if isinstance(x, DTensor):
        first = placement(where) if x.ndim else Replicate()
        x = x.redistribute(placements=[first] + [Replicate()] * (x.device_mesh.ndim - 1))
    return x.clone()


def steps_of(case: Case) -> list[Any]:
    return [(written("lambda x, y: " + call["source"]), call["writes"]) for call in case["calls"]]


def play(steps: list[Any], live: list[Any]) -> list[Any]:
    """All steps as one function, to compile."""
    for step, writes in steps:
        result = step(live[-1], live[-2])
        live = live if writes else [*live, result]
    return live


def started(case: Case, a: Any, b: Any) -> list[Any]:
    return [b.requires_grad_(), a.requires_grad_()] if case["order"] else [b, a]


def observe_backward(case: Case, observed: Observed, how: str, live: list[Any], numbers: Any) -> None:
    for name, gradient in zip("ba", gradients(case, live[-1:], live[:2], numbers)):
        if gradient is not None:
            observed[f"/the backward/{how}gradient/{name}"] = snapshot(gradient)


def note(observed: Observed, when: str, name: str, live: list[Any]) -> None:
    """A wrong tensor is named after the step that made it so."""
    observed[f"/{when}/result of {name}/#"] = snapshot(live[-1])
    for i, tensor in enumerate(live[:-1]):
        observed[f"/{when}/live tensor/#{i}"] = snapshot(tensor)


def observe(case: Case, observed: Observed, live: list[Any], numbers: Any) -> None:
    for count, call in enumerate(case["calls"], 1):
        y, x = live[-2:]  # noqa: RUF059  the step reads them
        if call["writes"]:
            written(call["source"])
        else:
            live.append(written(call["source"]))
        note(observed, f"step {count}", call["name"], live)
    if case["order"]:
        observe_backward(case, observed, "", live, numbers)


def observe_end(case: Case, observed: Observed, live: list[Any], numbers: Any) -> None:
    for i, tensor in enumerate(live):
        observed[f"/the end/compiled result/#{i}"] = snapshot(tensor)
    if case["order"]:
        observe_backward(case, observed, "compiled ", live, numbers)


def inputs_of(case: Case, parts: list[torch.Tensor], mesh: Any) -> list[Any]:
    a, b = (wrapped(how, parts[i].clone(), mesh) for i, how in enumerate(case["parts"]))
    return started(case, a, b)


def run(case: Case, device: torch.device, parts: list[torch.Tensor], numbers: torch.Tensor) -> Results:
    forget_earlier_calls(case)
    mesh = mesh_of(case, device)
    observed: Observed = {}
    try:
        observe(case, observed, inputs_of(case, parts, mesh), numbers)
    except Exception as error:
        excuse(case, error)
        raise
    if case["compile"]:
        all_at_once = torch.compile(play, fullgraph=True, **fresh_settings(case))
        observe_end(case, observed, all_at_once(steps_of(case), inputs_of(case, parts, mesh)), numbers)
    return locals()


def twin(case: Case, whole: list[torch.Tensor], numbers: torch.Tensor) -> Results:
    observed: Observed = {}
    observe(case, observed, started(case, whole[0].clone(), whole[1].clone()), numbers)
    if case["compile"]:
        observe_end(
            case, observed, play(steps_of(case), started(case, whole[0].clone(), whole[1].clone())), numbers
        )
    if not case["in_script"]:
        record_operators(lambda: play(steps_of(case), whole[::-1]))
    return locals()
