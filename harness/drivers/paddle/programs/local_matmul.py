"""The `local_matmul` suite: a matrix product of local views, and its backward."""

from __future__ import annotations

import paddle
import paddle.distributed as dist
from paddle.distributed.auto_parallel.api import dtensor_from_local, dtensor_to_local

from rankdiff_program import Case, Results, require

from ._mesh import mesh_of, placements


def run(case: Case, input: paddle.Tensor, weight: paddle.Tensor, gradient: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    at = case["placements"]
    x = dtensor_from_local(input, mesh, placements(at["input"]))
    w = dtensor_from_local(weight, mesh, placements(at["weight"]))
    x.stop_gradient = w.stop_gradient = False
    if case["via"] == "layer":
        require("dist.LocalLayer", "grad_dist_attrs")

        class Product(dist.LocalLayer):  # type: ignore[misc]
            def forward(self, a: paddle.Tensor, b: paddle.Tensor) -> paddle.Tensor:
                return a @ b

        stated = [(mesh, placements(at["input_grad"])), (mesh, placements(at["weight_grad"]))]
        output = Product([(mesh, placements(at["output"]))], grad_dist_attrs=stated)(x, w)
    else:
        local_x = dtensor_to_local(x, mesh, placements(at["input_grad"]))
        local_w = dtensor_to_local(w, mesh, placements(at["weight_grad"]))
        output = dtensor_from_local(local_x @ local_w, mesh, placements(at["output"]))
    output.backward(dtensor_from_local(gradient, mesh, placements(at["gradient"])))
    input_grad, weight_grad = x.grad, w.grad
    return locals()
