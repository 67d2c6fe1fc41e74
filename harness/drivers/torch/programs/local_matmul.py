"""The `local_matmul` suite: a matrix product of local views, and its backward."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor

from rankdiff_program import Case, Results, require

from ._compile import compile_call
from ._dtensor import mesh_of, placements


def product(case: Case, x: DTensor, w: DTensor, mesh: DeviceMesh) -> Any:
    at = case["placements"]
    if case["via"] == "layer":
        from torch.distributed.tensor.experimental import local_map

        stated = placements(at["input_grad"]), placements(at["weight_grad"])
        return local_map(torch.matmul, out_placements=placements(at["output"]), in_grad_placements=stated)(
            x, w
        )
    local_x = x.to_local(grad_placements=placements(at["input_grad"]))
    local_w = w.to_local(grad_placements=placements(at["weight_grad"]))
    return DTensor.from_local(local_x @ local_w, mesh, placements(at["output"]))


def leaf(case: Case, name: str, local: torch.Tensor, mesh: DeviceMesh) -> Any:
    return DTensor.from_local(local, mesh, placements(case["placements"][name])).requires_grad_()


def run(
    case: Case,
    device: torch.device,
    input: torch.Tensor,
    weight: torch.Tensor,
    gradient: torch.Tensor,
    warmup_input: torch.Tensor,
    warmup_weight: torch.Tensor,
) -> Results:
    mesh = mesh_of(case, device)
    x = leaf(case, "input", input, mesh)
    w = leaf(case, "weight", weight, mesh)
    if case["via"] == "layer":
        from torch.distributed.tensor.experimental import local_map  # noqa: F401  `require` looks it up

        require("local_map", "in_grad_placements")
    if case["compile"]:
        call = compile_call(case, lambda a, b: product(case, a, b, mesh))
        if case["warmup"]:
            call(leaf(case, "input", warmup_input, mesh), leaf(case, "weight", warmup_weight, mesh))
        output, is_compiled = call(x, w)
    else:
        output = product(case, x, w, mesh)
    g = DTensor.from_local(gradient, mesh, placements(case["placements"]["gradient"]))
    input_grad, weight_grad = torch.autograd.grad(output, (x, w), g)
    return locals()
