"""The `to_local` suite: to_local and full_tensor, and their derivatives."""

from __future__ import annotations

import torch

from rankdiff_program import Case, Results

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
    x = as_dtensor(case, "input", input, mesh)
    if case["order"] > 0:
        x.requires_grad_()
    options = {"grad_placements": placements(case["grad"])} if case["grad"] else {}
    if case["compile"]:
        call = compile_call(case, lambda t: getattr(t, case["call"])(**options))
        warm_up(case, call, warmup_input, mesh)
        output, is_compiled = call(x)
    else:
        output = x.to_local(**options) if case["call"] == "to_local" else x.full_tensor(**options)
    if case["order"] == 2:
        gradient.requires_grad_()
    if case["order"] > 0:
        (input_grad,) = torch.autograd.grad(chained(case, output), x, gradient, **grad_options(case))
    if case["order"] == 2:
        h = as_dtensor(case, "second", second, mesh)
        if case["chain"] == "square":
            gradient_grad, input_grad2 = torch.autograd.grad(input_grad, (gradient, x), h)
        else:
            (gradient_grad,) = torch.autograd.grad(input_grad, gradient, h)
    return locals()
