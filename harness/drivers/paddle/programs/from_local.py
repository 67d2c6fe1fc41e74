"""The `from_local` suite: dtensor_from_local and its backward."""

from __future__ import annotations

import paddle
from paddle.distributed.auto_parallel.api import dtensor_from_local

from rankdiff_program import Case, Results

from ._mesh import as_distributed, mesh_of, placements


def run(case: Case, input: paddle.Tensor, gradient: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    if case["order"] > 0:
        input.stop_gradient = False
    output = dtensor_from_local(input, mesh, placements(case["to"]))
    if case["order"] > 0:
        output.backward(as_distributed(case, "gradient", gradient, mesh))
        input_grad = input.grad
    return locals()
