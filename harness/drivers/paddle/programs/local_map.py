"""The `local_map` suite: a function on local tensors, and its backward."""

from __future__ import annotations

import paddle
import paddle.distributed as dist

from rankdiff_program import Case, Results, require

from ._mesh import as_distributed, mesh_of, placements


def run(case: Case, input: paddle.Tensor, gradient: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    require("dist.local_map")
    options = {"reshard_inputs": True} if case["reshard"] else {}
    function = dist.local_map(
        lambda t: t * t if case["chain"] == "square" else t,
        [placements(case["out"])],
        [placements(case["to"])],
        mesh,
        **options,
    )
    x = as_distributed(case, "input", input, mesh)
    if case["order"] > 0:
        x.stop_gradient = False
    output = function(x)
    if case["order"] > 0:
        output.backward(as_distributed(case, "gradient", gradient, mesh))
        input_grad = x.grad
    return locals()
