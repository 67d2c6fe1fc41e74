"""The `distribute` suite: shard_tensor."""

from __future__ import annotations

import paddle
import paddle.distributed as dist

from rankdiff_program import Case, Results

from ._mesh import mesh_of, placements


def run(case: Case, input: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    output = dist.shard_tensor(input, mesh, placements(case["to"]), stop_gradient=not case["requires_grad"])
    requires_grad = not output.stop_gradient
    return locals()
