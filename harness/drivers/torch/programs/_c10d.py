"""The collectives that write into buffers: the functions of torch.distributed and the methods of a group."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case, may_leave_messages, require

Tensors = list[torch.Tensor]

# The method for each operation, and the class of the options that it takes.
METHODS = {
    "all_reduce": ("allreduce", "AllreduceOptions"),
    "broadcast": ("broadcast", "BroadcastOptions"),
    "reduce": ("reduce", "ReduceOptions"),
    "gather": ("gather", "GatherOptions"),
    "scatter": ("scatter", "ScatterOptions"),
    "all_gather": ("allgather", ""),
    "all_gather_into_tensor": ("_allgather_base", ""),
    "all_gather_single": ("all_gather_single", ""),
    "reduce_scatter": ("reduce_scatter", "ReduceScatterOptions"),
    "reduce_scatter_tensor": ("_reduce_scatter_base", "ReduceScatterOptions"),
    "reduce_scatter_single": ("reduce_scatter_single", "ReduceScatterOptions"),
    "all_to_all": ("alltoall", ""),
    "all_to_all_single": ("alltoall_base", ""),
    "all_reduce_coalesced": ("allreduce_coalesced", "AllreduceCoalescedOptions"),
    "all_gather_coalesced": ("allgather_coalesced", ""),
    "all_gather_into_tensor_coalesced": ("allgather_into_tensor_coalesced", ""),
    "all_gather_single_coalesced": ("all_gather_single_coalesced", ""),
    "reduce_scatter_tensor_coalesced": ("reduce_scatter_tensor_coalesced", "ReduceScatterOptions"),
    "reduce_scatter_single_coalesced": ("reduce_scatter_single_coalesced", "ReduceScatterOptions"),
    "barrier": ("barrier", ""),
}


def member_of(case: Case, rank: int) -> int:
    """A subgroup leaves out rank 0."""
    return rank - 1 if case["group"] == "sub" else rank


def rank_of(case: Case, member: int) -> int:
    return member + 1 if case["group"] == "sub" else member


def peer(case: Case, keyword: str, member: int) -> dict[str, int]:
    """The keyword argument that names a member, by its global rank or its rank in the group."""
    return (
        {keyword: rank_of(case, member)} if case["addressing"] == "global" else {f"group_{keyword}": member}
    )


def reduce_name(case: Case) -> str:
    return str(case["reduce"]).replace("prod", "product")


def reduce_op(case: Case) -> Any:
    return getattr(dist.ReduceOp, reduce_name(case).upper())


def splits(case: Case, side: str, rank: int) -> Any:
    if f"{side}_splits" in case:
        return case[f"{side}_splits"][member_of(case, rank)]
    return [] if case["entry"] == "method" else None


def call_function(case: Case, rank: int, group: Any, inputs: Tensors, outputs: Tensors) -> Any:
    op, root = case["op"], case["root"]
    require(f"dist.{op}")
    if case["addressing"] == "group":
        require(f"dist.{op}", "group_dst" if op in ("reduce", "gather") else "group_src")
    options = {"group": group, "async_op": True} if case["async"] else {"group": group}
    if op == "all_reduce":
        return dist.all_reduce(inputs[0], op=reduce_op(case), **options)
    if op == "broadcast":
        return dist.broadcast(inputs[0], **peer(case, "src", root), **options)
    if op == "reduce":
        return dist.reduce(inputs[0], **peer(case, "dst", root), op=reduce_op(case), **options)
    if op == "gather":
        return dist.gather(inputs[0], outputs or None, **peer(case, "dst", root), **options)
    if op == "scatter":
        return dist.scatter(outputs[0], inputs or None, **peer(case, "src", root), **options)
    if op == "all_gather":
        return dist.all_gather(outputs, inputs[0], **options)
    if op in ("all_gather_into_tensor", "all_gather_single"):
        return getattr(dist, op)(outputs[0], inputs[0], **options)
    if op == "reduce_scatter":
        return dist.reduce_scatter(outputs[0], inputs, op=reduce_op(case), **options)
    if op in ("reduce_scatter_tensor", "reduce_scatter_single"):
        return getattr(dist, op)(outputs[0], inputs[0], op=reduce_op(case), **options)
    if op == "all_to_all":
        return dist.all_to_all(outputs, inputs, **options)
    if op == "all_to_all_single":
        return dist.all_to_all_single(
            outputs[0], inputs[0], splits(case, "output", rank), splits(case, "input", rank), **options
        )
    if op == "all_reduce_coalesced":
        return dist.all_reduce_coalesced(inputs, op=reduce_op(case), **options)
    if op == "all_gather_coalesced":
        return dist.all_gather_coalesced(in_pairs(outputs), inputs, **options)
    return dist.barrier(**options)


def in_pairs(outputs: Tensors) -> list[Tensors]:
    return [outputs[i : i + 2] for i in range(0, len(outputs), 2)]


def method_arguments(case: Case, rank: int, inputs: Tensors, outputs: Tensors) -> tuple[Any, ...]:
    """Those before the options."""
    op = case["op"]
    if op in ("all_reduce", "broadcast", "reduce", "all_reduce_coalesced"):
        return (inputs,)
    if op == "gather":
        return [outputs] if outputs else [], inputs
    if op == "scatter":
        return outputs, [inputs] if inputs else []
    if op == "all_gather":
        return [outputs], inputs
    if op == "reduce_scatter":
        return outputs, [inputs]
    if op == "all_to_all_single":
        return outputs[0], inputs[0], splits(case, "output", rank), splits(case, "input", rank)
    if op == "all_gather_coalesced":
        return in_pairs(outputs), inputs
    if op == "all_to_all" or op.endswith("_coalesced"):
        return outputs, inputs
    return () if op == "barrier" else (outputs[0], inputs[0])


def call_method(case: Case, rank: int, group: Any, inputs: Tensors, outputs: Tensors) -> Any:
    method, options_class = METHODS[case["op"]]
    require(f"group.{method}")
    if not options_class:
        return getattr(group, method)(*method_arguments(case, rank, inputs, outputs))
    opts = getattr(torch._C._distributed_c10d, options_class)()
    if "reduce" in case["op"]:
        opts.reduceOp = reduce_op(case)
    if case["op"] in ("broadcast", "reduce", "gather", "scatter"):
        opts.rootRank = case["root"]
    return getattr(group, method)(*method_arguments(case, rank, inputs, outputs), opts)


def send_from_root(
    case: Case, rank: int, size: int, group: Any, inputs: Tensors, outputs: Tensors
) -> list[Any]:
    root = case["root"]
    if case["entry"] == "method":
        if member_of(case, rank) == root:
            works = [group.send([inputs[m]], m, 0) for m in range(size) if m != root]
        else:
            works = [group.recv(outputs, root, 0)]
        return works
    send, receive = (dist.isend, dist.irecv) if case["async"] else (dist.send, dist.recv)
    if member_of(case, rank) == root:
        works = [send(inputs[m], **peer(case, "dst", m), group=group) for m in range(size) if m != root]
    else:
        works = [receive(outputs[0], **peer(case, "src", root), group=group)]
    return works


def send_in_ring(
    case: Case, rank: int, size: int, group: Any, inputs: Tensors, outputs: Tensors
) -> list[Any]:
    target = (member_of(case, rank) + case["shift"]) % size
    source = (member_of(case, rank) - case["shift"]) % size
    if case["op"] == "batch_isend_irecv":
        send = dist.P2POp(dist.isend, inputs[0], **peer(case, "peer", target), group=group)
        receive = dist.P2POp(dist.irecv, outputs[0], **peer(case, "peer", source), group=group)
        may_leave_messages()
        works: list[Any] = dist.batch_isend_irecv([send, receive])
    elif member_of(case, rank) < target:  # NCCL deadlocks if every member of a ring sends first
        works = [dist.isend(inputs[0], **peer(case, "dst", target), group=group)]
        may_leave_messages()
        works.append(dist.irecv(outputs[0], **peer(case, "src", source), group=group))
    else:
        works = [dist.irecv(outputs[0], **peer(case, "src", source), group=group)]
        may_leave_messages()
        works.append(dist.isend(inputs[0], **peer(case, "dst", target), group=group))
    return works
