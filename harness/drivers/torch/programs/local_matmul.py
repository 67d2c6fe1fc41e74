"""The `local_matmul` suite: a matrix product of local views, and its backward."""

from __future__ import annotations

import torch
from torch.distributed.tensor import DTensor

from rankdiff_program import Case, Results, require

from ._dtensor import mesh_of, placements


def run(
    case: Case, device: torch.device, input: torch.Tensor, weight: torch.Tensor, gradient: torch.Tensor
) -> Results:
    mesh = mesh_of(case, device)
    at = case["placements"]
    x = DTensor.from_local(input, mesh, placements(at["input"])).requires_grad_()
    w = DTensor.from_local(weight, mesh, placements(at["weight"])).requires_grad_()
    if case["via"] == "layer":
        from torch.distributed.tensor.experimental import local_map

        require("local_map", "in_grad_placements")
        stated = placements(at["input_grad"]), placements(at["weight_grad"])
        output = local_map(torch.matmul, out_placements=placements(at["output"]), in_grad_placements=stated)(
            x, w
        )
    else:
        local_x = x.to_local(grad_placements=placements(at["input_grad"]))
        local_w = w.to_local(grad_placements=placements(at["weight_grad"]))
        output = DTensor.from_local(local_x @ local_w, mesh, placements(at["output"]))
    g = DTensor.from_local(gradient, mesh, placements(at["gradient"]))
    input_grad, weight_grad = torch.autograd.grad(output, (x, w), g)
    return locals()
