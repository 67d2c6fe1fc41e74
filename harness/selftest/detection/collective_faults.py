"""Faults in the collectives."""

from __future__ import annotations

import os
import signal
import time
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol
import torch.distributed.nn.functional as dist_nn

from planting import (
    Call,
    Fault,
    flush_subnormals,
    is_last_rank,
    keep,
    nudge,
    overrun,
    raises,
    result,
    then,
    through,
    times_world,
)

MIB = 1 << 20
Op = dist.ReduceOp


def size(call: Call) -> int:
    return int(call.group.size())


def is_subgroup(call: Call) -> bool:
    return size(call) < int(dist.get_world_size())


def swap_halves(tensor: torch.Tensor) -> None:
    tensor.copy_(tensor.roll(len(tensor) // 2, 0))


def ignore_error(call: Call) -> Any:
    try:
        return call.run()
    except (RuntimeError, ValueError):
        return None


def of(op: str) -> str:
    return f"collective/op={op}"


FAULTS = [
    Fault(
        "all_reduce_bf16_on_last_rank",
        "types",
        (dist, "all_reduce"),
        lambda c: c.first.dtype == torch.bfloat16 and is_last_rank(),
        then(nudge),
        of("all_reduce/dtype=bf16 + shape=3"),
    ),
    Fault(
        "all_reduce_f64_in_f32",
        "types",
        (dist, "all_reduce"),
        lambda c: c.first.dtype == torch.float64,
        then(through(torch.float32)),
        of("all_reduce/dtype=f64 + shape=3"),
    ),
    Fault(
        "broadcast_i64_in_i32",
        "types",
        (dist, "broadcast"),
        lambda c: c.first.dtype == torch.int64,
        then(through(torch.int32)),
        of("broadcast/dtype=i64 + shape=3"),
    ),
    Fault(
        "scatter_complex_conjugated",
        "types",
        (dist, "scatter"),
        lambda c: c.first.is_complex(),
        then(lambda t: t.imag.neg_()),
        of("scatter/dtype=c64 + shape=3"),
    ),
    Fault(
        "coalesced_second_tensor_u8",
        "types",
        (dist, "all_reduce_coalesced"),
        lambda c: c.first[1].dtype == torch.uint8,
        then(nudge, lambda c: c.first[1]),
        of("all_reduce_coalesced/dtype=u8 + shape=3"),
    ),
    Fault(
        "all_reduce_min_is_max",
        "arguments",
        (dist, "all_reduce"),
        lambda c: c.op == Op.MIN and not c.first.is_complex(),
        lambda c: c.run(op=Op.MAX),
        of("all_reduce/reduce=min + shape=3"),
    ),
    Fault(
        "reduce_scatter_avg_is_sum",
        "arguments",
        (dist, "reduce_scatter_tensor"),
        lambda c: c.op == Op.AVG,
        lambda c: c.run(op=Op.SUM),
        of("reduce_scatter_tensor/reduce=avg + shape=3"),
    ),
    Fault(
        "reduce_xor_is_or",
        "arguments",
        (dist, "reduce"),
        lambda c: c.op == Op.BXOR,
        lambda c: c.run(op=Op.BOR),
        of("reduce/reduce=bxor + dtype=i32"),
    ),
    Fault(
        "broadcast_from_root_2",
        "arguments",
        (dist, "broadcast"),
        lambda c: c.src == 2,
        lambda c: c.run(src=1),
        of("broadcast + world=3/root=2"),
    ),
    Fault(
        "gather_to_group_dst",
        "arguments",
        (dist, "gather"),
        lambda c: c.group_dst and c.gather_list,
        then(nudge, lambda c: c.gather_list[0]),
        of("gather/addressing=group + root=1"),
    ),
    Fault(
        "all_to_all_uneven_splits",
        "arguments",
        (dist, "all_to_all_single"),
        lambda c: len(set(c.output_split_sizes or [])) > 1,
        then(nudge),
        of("all_to_all_single/splits=uneven + shape=3"),
    ),
    Fault(
        "reduce_scatter_negative_dim",
        "arguments",
        (funcol, "reduce_scatter_tensor"),
        lambda c: c.scatter_dim < 0,
        result(nudge),
        of("reduce_scatter_tensor/entry=functional + dim=-1"),
    ),
    Fault(
        "permute_by_two",
        "arguments",
        (funcol, "permute_tensor"),
        lambda c: c.src_dst[0] == 2,
        result(nudge),
        of("permute_tensor + world=3/shift=2"),
    ),
    Fault(
        "all_reduce_past_a_mebibyte",
        "extents",
        (dist, "all_reduce"),
        lambda c: c.first.nbytes > MIB,
        then(nudge),
        of("all_reduce + shape=300000"),
    ),
    Fault(
        "all_gather_past_a_mebibyte",
        "extents",
        (dist, "all_gather"),
        lambda c: c.tensor.nbytes > MIB,
        then(nudge, lambda c: c.first[-1]),
        of("all_gather + shape=300000"),
    ),
    Fault(
        "gather_of_nothing_raises",
        "extents",
        (dist, "gather"),
        lambda c: c.first.numel() == 0,
        raises,
        of("gather + shape=0x2"),
    ),
    Fault(
        "broadcast_scalar",
        "extents",
        (dist, "broadcast"),
        lambda c: c.first.dim() == 0,
        then(nudge),
        of("broadcast/shape=scalar + world=2"),
    ),
    Fault(
        "reduce_scatter_four_dims",
        "extents",
        (dist, "reduce_scatter"),
        lambda c: c.first.dim() == 4,
        then(nudge),
        of("reduce_scatter + shape=2x1x1x2"),
    ),
    Fault(
        "all_reduce_three_ranks",
        "mesh",
        (dist, "all_reduce"),
        lambda c: size(c) == 3 and c.op == Op.SUM,
        then(nudge),
        of("all_reduce + world=3"),
    ),
    Fault(
        "all_gather_one_rank",
        "mesh",
        (dist, "all_gather_into_tensor"),
        lambda c: size(c) == 1,
        then(nudge),
        of("all_gather_into_tensor + world=1"),
    ),
    Fault(
        "all_reduce_misaligned",
        "layout",
        (dist, "all_reduce"),
        lambda c: c.first.storage_offset() % 2,
        then(nudge),
        of("all_reduce/layout=offset + shape=3"),
    ),
    Fault(
        "all_gather_transposed_output",
        "layout",
        (dist, "all_gather"),
        lambda c: not c.first[0].is_contiguous() and c.tensor.is_contiguous(),
        then(nudge, lambda c: c.first[0]),
        of("all_gather/layout_on=output + layout=transposed/shape=2x3"),
    ),
    Fault(
        "functional_strided_input",
        "layout",
        (funcol, "all_reduce"),
        lambda c: c.first.stride()[-1:] == (2,),
        result(nudge),
        of("all_reduce/layout=strided + entry=functional"),
    ),
    Fault(
        "broadcast_loses_negative_zero",
        "values",
        (dist, "broadcast"),
        lambda c: c.first.dtype == torch.float32,
        then(lambda t: t.add_(0.0)),
        of("broadcast + shape=64/values=extreme"),
    ),
    Fault(
        "all_to_all_flushes_subnormals",
        "values",
        (dist, "all_to_all_single"),
        lambda c: c.first.dtype == torch.float16,
        then(flush_subnormals),
        of("all_to_all_single/dtype=f16 + shape=64/values=extreme"),
    ),
    Fault(
        "all_gather_clamps_infinity",
        "values",
        (dist, "all_gather_into_tensor"),
        lambda c: c.first.is_floating_point(),
        then(lambda t: t.nan_to_num_(nan=float("nan"))),
        of("all_gather_into_tensor + shape=64/values=extreme"),
    ),
    Fault(
        "nn_all_reduce_gradient_scaled",
        "autograd",
        (dist_nn, "all_reduce"),
        lambda c: c.op == Op.SUM,
        result(keep, times_world),
        of("all_reduce/entry=nn + order=1"),
    ),
    Fault(
        "nn_scatter_second_gradient",
        "autograd",
        (dist_nn, "scatter"),
        lambda c: True,
        result(keep, keep, nudge),
        of("scatter/entry=nn + order=2"),
    ),
    Fault(
        "functional_all_gather_gradient",
        "autograd",
        (funcol, "all_gather_tensor"),
        lambda c: True,
        result(keep, times_world),
        of("all_gather_tensor + order=1"),
    ),
    Fault(
        "all_gather_subgroup_order",
        "entry point",
        (dist, "all_gather_into_tensor"),
        lambda c: is_subgroup(c) and size(c) > 1,
        then(swap_halves),
        of("all_gather_into_tensor/group=sub + world=3"),
    ),
    Fault(
        "all_reduce_raw_group_left_out",
        "entry point",
        (dist, "all_reduce"),
        lambda c: isinstance(c.group, dist.ProcessGroupGloo) and not c.async_op,
        lambda c: None,
        of("all_reduce/group=raw + shape=3"),
    ),
    Fault(
        "async_scatter",
        "entry point",
        (dist, "scatter"),
        lambda c: c.async_op,
        then(nudge),
        of("scatter/async=1 + shape=3"),
    ),
    Fault(
        "method_allreduce_product",
        "entry point",
        (dist.ProcessGroup, "allreduce_coalesced"),
        lambda c: c.args[2].reduceOp == Op.PRODUCT,
        then(nudge, lambda c: c.args[1][0]),
        of("all_reduce_coalesced/reduce=prod + entry=method"),
    ),
    Fault(
        "barrier_subgroup_does_not_wait",
        "entry point",
        (dist, "barrier"),
        lambda c: is_subgroup(c) and not c.async_op,
        lambda c: None,
        of("barrier/group=sub + world=3"),
    ),
    Fault(
        "all_gather_takes_wrong_size",
        "near-valid",
        (dist, "all_gather_into_tensor"),
        lambda c: c.args[0].numel() != c.args[1].numel() * size(c),
        ignore_error,
        of("all_gather_into_tensor/invalid=size + shape=3"),
    ),
    Fault(
        "broadcast_takes_any_root",
        "near-valid",
        (dist, "broadcast"),
        lambda c: (c.src or 0) >= dist.get_world_size(),
        lambda c: c.run(src=dist.get_world_size() - 1),
        of("broadcast/invalid=root + shape=3"),
    ),
    Fault(
        "recv_writes_before_its_buffer",
        "memory",
        (dist, "recv"),
        lambda c: c.first.element_size() == 2,
        then(overrun),
        of("send + dtype=bf16"),
    ),
    Fault(
        "reduce_scatter_changes_its_input",
        "memory",
        (dist, "reduce_scatter_tensor"),
        lambda c: c.op == Op.MAX,
        then(nudge, lambda c: c.args[1]),
        of("reduce_scatter_tensor/reduce=max + shape=3"),
    ),
    Fault(
        "all_to_all_i8_crashes",
        "types",
        (dist, "all_to_all"),
        lambda c: c.first[:1] and c.first[0].dtype == torch.int8 and is_last_rank(),
        lambda c: os.kill(os.getpid(), signal.SIGSEGV),
        of("all_to_all/dtype=i8 + shape=3"),
    ),
    Fault(
        "reduce_of_one_element_hangs",
        "extents",
        (dist, "reduce"),
        lambda c: c.first.shape == (1,) and is_last_rank(),
        lambda c: time.sleep(3600),
        of("reduce/shape=1 + world=2"),
    ),
]
