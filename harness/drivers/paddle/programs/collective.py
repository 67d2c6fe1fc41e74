"""The `collective` suite: the functions of paddle.distributed, under torch's names."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.distributed as dist

from rankdiff_program import Case, Results, may_leave_messages, require, set_up

Tensors = list[paddle.Tensor]

# Where Paddle has another name.
FUNCTIONS = {
    "all_gather_into_tensor": "stream.all_gather",
    "reduce_scatter_tensor": "stream.reduce_scatter",
    "all_to_all": "alltoall",
    "all_to_all_single": "alltoall_single",
}


@set_up
def make_group(kind: str, world: int) -> Any:
    return dist.new_group(list(range(1, world))) if kind == "sub" else dist.get_group()


def root_of(case: Case) -> int:
    return int(case["root"] + (case["group"] == "sub"))


def splits(case: Case, side: str, group: Any) -> Any:
    return case[f"{side}_splits"][group.rank] if f"{side}_splits" in case else None


def call(case: Case, group: Any, inputs: Tensors, outputs: Tensors, gathered: Tensors) -> Any:
    """A function that takes no output buffers fills `gathered`."""
    op, reduce_op = case["op"], getattr(dist.ReduceOp, case["reduce"].upper())
    require(f"dist.{FUNCTIONS.get(op, op)}")
    options = {"group": group, "sync_op": False} if case["async"] else {"group": group}
    if op == "all_reduce":
        return dist.all_reduce(inputs[0], reduce_op, **options)
    if op == "broadcast":
        return dist.broadcast(inputs[0], root_of(case), **options)
    if op == "reduce":
        return dist.reduce(inputs[0], root_of(case), reduce_op, **options)
    if op == "gather":
        return dist.gather(inputs[0], gathered, root_of(case), **options)
    if op == "scatter":
        return dist.scatter(outputs[0], inputs or None, root_of(case), **options)
    if op == "all_gather":
        return dist.all_gather(gathered, inputs[0], **options)
    if op == "all_gather_into_tensor":
        return dist.stream.all_gather(outputs[0], inputs[0], **options)
    if op == "reduce_scatter":
        return dist.reduce_scatter(outputs[0], inputs, reduce_op, **options)
    if op == "reduce_scatter_tensor":
        return dist.stream.reduce_scatter(outputs[0], inputs[0], reduce_op, **options)
    if op == "all_to_all":
        return dist.alltoall(gathered, inputs, **options)
    return dist.alltoall_single(
        outputs[0], inputs[0], splits(case, "input", group), splits(case, "output", group), **options
    )


def run(case: Case, rank: int, world: int, inputs: Tensors, outputs: Tensors) -> Results:
    group = make_group(case["group"], world)
    if case["group"] == "sub" and rank == 0:
        return None
    gathered: Tensors = []
    if case["op"] == "send":
        may_leave_messages()
        options = {"group": group, "sync_op": False} if case["async"] else {"group": group}
        if rank == root_of(case):
            tasks = [dist.send(t, peer, **options) for t, peer in zip(inputs, group.ranks) if peer != rank]
        else:
            tasks = [dist.recv(outputs[0], root_of(case), **options)]
    else:
        task = call(case, group, inputs, outputs, gathered)
        tasks = [task]
    if case["async"]:
        for task in tasks:
            task.wait()
        completed = all(task.is_completed() for task in tasks)
    if case["op"] in ("gather", "all_gather", "all_to_all"):
        outputs = gathered if outputs else []
    return locals()
