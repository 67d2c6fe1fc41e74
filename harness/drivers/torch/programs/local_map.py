"""The `local_map` suite: a function on local tensors, and its derivatives."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.tensor.experimental import local_map

from rankdiff_program import Case, Results, require

from ._compile import compile_call
from ._dtensor import as_dtensor, chained, grad_options, mesh_of, placements, warm_up


def run(
    case: Case,
    device: torch.device,
    input: torch.Tensor,
    gradient: torch.Tensor,
    second: torch.Tensor,
    warmup_input: torch.Tensor,
) -> Results:
    mesh = mesh_of(case, device)
    options: dict[str, Any] = {"redistribute_inputs": True} if case["reshard"] else {}
    if case["grad"]:
        require("local_map", "in_grad_placements")
        options["in_grad_placements"] = (placements(case["grad"]),)
    x = as_dtensor(case, "input", input, mesh)
    if case["order"] > 0:
        x.requires_grad_()
    function = local_map(
        lambda t: chained(case, t),
        out_placements=placements(case["out"]),
        in_placements=(placements(case["to"]),),
        **options,
    )
    if case["compile"]:
        call = compile_call(case, function)
        warm_up(case, call, warmup_input, mesh)
        output, is_compiled = call(x)
    else:
        output = function(x)
    if case["order"] > 0:
        g = as_dtensor(case, "gradient", gradient, mesh)
        if case["order"] == 2:
            g.requires_grad_()
        (input_grad,) = torch.autograd.grad(output, x, g, **grad_options(case))
    if case["order"] == 2:
        h = as_dtensor(case, "second", second, mesh)
        if case["chain"] == "square":
            gradient_grad, input_grad2 = torch.autograd.grad(input_grad, (g, x), h)
        else:
            (gradient_grad,) = torch.autograd.grad(input_grad, g, h)
    return locals()
