"""The `to_local` suite: dtensor_to_local and its backward."""

from __future__ import annotations

import paddle
from paddle.distributed.auto_parallel.api import dtensor_to_local

from rankdiff_program import Case, Results

from ._mesh import as_distributed, mesh_of, placements


def gradient_placements(case: Case) -> str:
    """Paddle needs them stated. By default, the gradient of a Partial is replicated."""
    return case["grad"] or ",".join("R" if one.startswith("P") else one for one in case["from"].split(","))


def run(case: Case, input: paddle.Tensor, gradient: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    x = as_distributed(case, "input", input, mesh)
    if case["order"] > 0:
        x.stop_gradient = False
    output = dtensor_to_local(x, mesh, placements(gradient_placements(case)))
    if case["order"] > 0:
        output.backward(gradient)
        input_grad = x.grad
    return locals()
