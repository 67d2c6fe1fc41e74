"""The `redistribute` suite: DTensor.redistribute, and its first and second derivatives."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.tensor import DTensor  # noqa: F401  `require` looks it up

from rankdiff_program import Case, Results, require

from ._compile import compile_call
from ._dtensor import as_dtensor, chained, grad_options, mesh_of, placements, warm_up
from ._dtypes import dtype


def run(
    case: Case,
    device: torch.device,
    input: torch.Tensor,
    gradient: torch.Tensor,
    second: torch.Tensor,
    warmup_input: torch.Tensor,
) -> Results:
    mesh = mesh_of(case, device)
    options: dict[str, Any] = {"async_op": True} if case["async"] else {}
    for keyword in ("forward_dtype", "backward_dtype"):
        if case[keyword]:
            require("DTensor.redistribute", keyword)
            options[keyword] = dtype(case[keyword])
    x = as_dtensor(case, "input", input, mesh)
    if case["order"] > 0:
        x.requires_grad_()
    if case["compile"]:
        call = compile_call(case, lambda t: t.redistribute(mesh, placements(case["to"]), **options))
        warm_up(case, call, warmup_input, mesh)
        output, is_compiled = call(x)
    else:
        output = x.redistribute(mesh, placements(case["to"]), **options)
    if case["order"] > 0:
        g = as_dtensor(case, "gradient", gradient, mesh)
        if case["order"] == 2:
            g.requires_grad_()
        (input_grad,) = torch.autograd.grad(chained(case, output), x, g, **grad_options(case))
    if case["order"] == 2:
        h = as_dtensor(case, "second", second, mesh)
        if case["chain"] == "square":
            gradient_grad, input_grad2 = torch.autograd.grad(input_grad, (g, x), h)
        else:
            (gradient_grad,) = torch.autograd.grad(input_grad, g, h)
    return locals()
