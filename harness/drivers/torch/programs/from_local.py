"""The `from_local` suite: DTensor.from_local, and its derivatives."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed.tensor import DTensor

from rankdiff_program import Case, Results, require

from ._compile import compile_call
from ._dtensor import as_dtensor, chained, grad_options, mesh_of, placements


def run(
    case: Case,
    device: torch.device,
    input: torch.Tensor,
    gradient: torch.Tensor,
    second: torch.Tensor,
    warmup_input: torch.Tensor,
) -> Results:
    mesh = mesh_of(case, device)
    options: dict[str, Any] = {}
    if not case["infer"]:
        options["shape"] = torch.Size(case["shape"])
        options["stride"] = tuple(case["input"]["stride"])
    if case["run_check"]:
        options["run_check"] = True
    if case["grad"]:
        require("DTensor.from_local", "grad_placements")
        options["grad_placements"] = placements(case["grad"])
    if case["order"] > 0:
        input.requires_grad_()
    if case["compile"]:
        call = compile_call(case, lambda t, to, keywords: DTensor.from_local(t, mesh, to, **keywords))
        if case["warmup"]:
            first = case["warmup_input"]
            sizes = (
                {}
                if case["infer"]
                else {"shape": torch.Size(case["warmup_shape"]), "stride": tuple(first["stride"])}
            )
            call(
                warmup_input.requires_grad_(case["order"] > 0),
                placements(first["placements"]),
                options | sizes,
            )
        output, is_compiled = call(input, placements(case["to"]), options)
    else:
        output = DTensor.from_local(input, mesh, placements(case["to"]), **options)
    if case["order"] > 0:
        g = as_dtensor(case, "gradient", gradient, mesh)
        if case["order"] == 2:
            g.requires_grad_()
        (input_grad,) = torch.autograd.grad(chained(case, output), input, g, **grad_options(case))
    if case["order"] == 2:
        if case["chain"] == "square":
            gradient_grad, input_grad2 = torch.autograd.grad(input_grad, (g, input), second)
        else:
            (gradient_grad,) = torch.autograd.grad(input_grad, g, second)
    return locals()
