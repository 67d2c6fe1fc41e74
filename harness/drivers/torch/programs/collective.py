"""The `collective` suite: one collective through one of torch's four entry points, and its derivatives."""

from __future__ import annotations

import time
from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case, Results, absent, may_leave_messages, require, set_up

from ._c10d import (
    Tensors,
    call_function,
    call_method,
    rank_of,
    reduce_name,
    reduce_op,
    send_from_root,
    send_in_ring,
    splits,
)
from ._compile import compile_call


@set_up
def make_group(kind: str, backend: str, rank: int, world: int, store: dist.Store) -> Any:
    if kind == "sub":
        return dist.new_group(list(range(1, world)))
    if kind == "raw":
        backend_class = dist.ProcessGroupNCCL if backend == "nccl" else dist.ProcessGroupGloo
        return backend_class(dist.PrefixStore("raw", store), rank, world)
    return dist.group.WORLD


def call_functional(case: Case, rank: int, size: int, group: Any, inputs: Tensors) -> Any:
    import torch.distributed._functional_collectives as funcol

    op, dim = case["op"], case["dim"]
    if op == "all_reduce":
        return [funcol.all_reduce(inputs[0], reduce_name(case), group)]
    if op == "broadcast":
        return [funcol.broadcast(inputs[0], case["root"], group)]
    if op == "reduce":
        return [funcol.reduce(inputs[0], case["root"], reduce_name(case), group)]
    if op == "gather":
        return funcol.gather(inputs[0], case["root"], group).chunk(size)
    if op == "scatter":
        return [funcol.scatter(torch.cat(inputs), case["root"], group)]
    if op in ("all_gather_tensor", "all_gather_single"):
        return [getattr(funcol, op)(inputs[0], dim, group)]
    if op in ("reduce_scatter_tensor", "reduce_scatter_single"):
        return [getattr(funcol, op)(inputs[0], reduce_name(case), dim, group)]
    if op == "all_to_all_single":
        return [
            funcol.all_to_all_single(
                inputs[0], splits(case, "output", rank), splits(case, "input", rank), group
            )
        ]
    if op == "permute_tensor":
        return [funcol.permute_tensor(inputs[0], [(m + case["shift"]) % size for m in range(size)], group)]
    if op == "all_reduce_coalesced":
        return funcol.all_reduce_coalesced(list(inputs), reduce_name(case), group)
    if op.startswith("all_gather"):
        return getattr(funcol, op)(list(inputs), group)
    return getattr(funcol, op)(list(inputs), reduce_name(case), [dim, dim], group)


def call_nn(case: Case, rank: int, group: Any, inputs: Tensors, outputs: Tensors) -> Any:
    import torch.distributed.nn.functional as dist_nn

    op, root = case["op"], rank_of(case, case["root"])
    require(f"dist_nn.{op}")
    if op == "all_reduce":
        return [dist_nn.all_reduce(inputs[0], reduce_op(case), group)]
    if op == "broadcast":
        return [dist_nn.broadcast(inputs[0], root, group)]
    if op == "reduce":
        return [dist_nn.reduce(inputs[0], root, reduce_op(case), group)]
    if op == "gather":
        return dist_nn.gather(inputs[0], root, group)
    if op == "scatter":
        return [dist_nn.scatter(inputs, root, group)]
    if op == "all_gather":
        return dist_nn.all_gather(inputs[0], group)
    if op == "reduce_scatter":
        return [dist_nn.reduce_scatter(outputs[0], inputs, reduce_op(case), group)]
    if op == "all_to_all":
        return dist_nn.all_to_all(outputs, inputs, group)
    return [
        dist_nn.all_to_all_single(
            outputs[0], inputs[0], splits(case, "output", rank), splits(case, "input", rank), group
        )
    ]


def settle(case: Case) -> None:
    if case["backend"] == "nccl":
        torch.cuda.synchronize()


def run(
    case: Case,
    rank: int,
    world: int,
    store: dist.Store,
    inputs: Tensors,
    outputs: Tensors,
    gradients: Tensors,
    seconds: Tensors,
    warmup_inputs: Tensors,
) -> Results:
    op, entry, order = case["op"], case["entry"], case["order"]
    if not case["has_entry"]:
        absent(f"torch has no {op} with entry={entry}")
    group = make_group(case["group"], case["backend"], rank, world, store)
    size = world - 1 if case["group"] == "sub" else world
    if case["group"] == "sub" and rank == 0:
        return None

    if entry in ("functional", "nn"):
        if order > 0:
            for tensor in inputs + gradients if order == 2 else inputs:
                tensor.requires_grad_()
        if entry == "nn":
            results = call_nn(case, rank, group, inputs, outputs)
        else:
            import torch.distributed._functional_collectives as funcol  # noqa: F401  `require` looks it up

            require(f"funcol.{op}")
            if case["compile"]:
                call = compile_call(case, lambda tensors: call_functional(case, rank, size, group, tensors))
                if case["warmup"]:
                    call([t.requires_grad_(order > 0) for t in warmup_inputs])
                results, is_compiled = call(inputs)
            else:
                results = call_functional(case, rank, size, group, inputs)
        if entry == "functional" and order == 0:
            results = [t.wait() if hasattr(t, "trigger_wait") else t for t in results]
    elif op in ("send", "isend", "batch_isend_irecv"):
        if case["addressing"] == "group":
            require("dist.send", "group_dst")
        if op == "send":
            works = send_from_root(case, rank, size, group, inputs, outputs)
        else:
            works = send_in_ring(case, rank, size, group, inputs, outputs)
        may_leave_messages()
        if op != "send" or entry == "method" or case["async"]:
            for work in works:
                work.wait()
            settle(case)
            completed = all(work.is_completed() for work in works)
    else:
        if op == "barrier":
            time.sleep(0.05 if rank == rank_of(case, case["root"]) else 0)  # one member signs in late
            store.add(case["id"], 1)
        if entry == "method":
            work = call_method(case, rank, group, inputs, outputs)
        elif case["async"]:
            work = call_function(case, rank, group, inputs, outputs)
        else:
            call_function(case, rank, group, inputs, outputs)
        if entry == "method" or case["async"]:
            work.wait()
            settle(case)
            # The coalesced functions return a future where the others return a handle.
            completed = work.done() if entry == "function" and "coalesced" in op else work.is_completed()
        if op == "barrier":
            arrived = store.add(case["id"], 0)

    is_squared = case["chain"] == "square"
    if order > 0:
        options = {"create_graph": True} if order == 2 else {}
        input_grads = torch.autograd.grad(
            [t * t for t in results] if is_squared else results, inputs, gradients, **options
        )
    if order == 2:
        gradient_grads = torch.autograd.grad(
            input_grads, gradients + inputs if is_squared else gradients, seconds
        )
        if is_squared:
            input_grads2 = gradient_grads[len(gradients) :]
    return locals()
