"""The `redistribute` suite: reshard and its backward. paddle.grad takes no distributed tensors."""

from __future__ import annotations

import paddle
import paddle.distributed as dist

from rankdiff_program import Case, Results

from ._mesh import as_distributed, mesh_of, placements


def reshard_statically(case: Case, input: paddle.Tensor, mesh: dist.ProcessMesh) -> paddle.Tensor:
    """Applies the passes of dist.to_static. The last leaves a program over this rank's local tensors."""
    from paddle.base.libpaddle.pir import apply_dist2dense_pass
    from paddle.distributed.auto_parallel.static.mix_to_dist_pass import apply_mix2dist_pass
    from paddle.distributed.auto_parallel.static.pir_pass import ReshardPasses, apply_partition_pass
    from paddle.distributed.auto_parallel.static.process_group import get_all_process_groups

    feed, program, place = {"x": input.numpy()}, paddle.static.Program(), paddle.get_device()
    paddle.enable_static()
    try:
        with paddle.static.program_guard(program):
            x = dist.shard_tensor(
                paddle.static.data("x", case["shape"], input.dtype), mesh, placements(case["from"])
            )
            y = paddle.assign(dist.reshard(x, mesh, placements(case["to"])))
        shape, placed = list(y.shape), y.dist_attr().placements
        apply_mix2dist_pass(program)
        apply_partition_pass(program)
        ReshardPasses.apply_reshard_pass(program)
        apply_dist2dense_pass(program)
        if any(op.has_attr("ring_id") for op in program.global_block().ops):
            for group in get_all_process_groups():
                group.instantiate()
        (local,) = paddle.static.Executor(place).run(
            program, feed, [program.global_block().ops[-1].result(0)]
        )
    finally:
        paddle.disable_static(place)
    return paddle.Tensor(
        paddle.to_tensor(local), dims=shape, process_mesh=mesh, placements=placed, place=input.place
    )


def run(case: Case, input: paddle.Tensor, gradient: paddle.Tensor) -> Results:
    mesh = mesh_of(case)
    if case["mode"] == "static":
        output = reshard_statically(case, input, mesh)
        return locals()
    x = as_distributed(case, "input", input, mesh)
    if case["order"] > 0:
        x.stop_gradient = False
    output = dist.reshard(x, mesh, placements(case["to"]))
    if case["order"] > 0:
        output.backward(as_distributed(case, "gradient", gradient, mesh))
        input_grad = x.grad
    return locals()
