"""Faults in DTensor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed.tensor as dtensor
import torch.distributed.tensor.experimental as experimental
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

from planting import (
    Call,
    Change,
    Effect,
    Fault,
    Tamper,
    flush_subnormals,
    is_last_rank,
    keep,
    local,
    nudge,
    overrun,
    raises,
    result,
    then,
    through,
    times_world,
)

REDISTRIBUTE = (DTensor, "redistribute")
TO_LOCAL = (DTensor, "to_local")
FULL_TENSOR = (DTensor, "full_tensor")
FROM_LOCAL = (DTensor, "from_local")
DISTRIBUTE = (dtensor, "distribute_tensor")
LOCAL_MAP = (experimental, "local_map")


def sharded(placements: Any) -> int:
    return sum(isinstance(p, Shard) for p in placements)


def strided(placements: Any) -> bool:
    return any(hasattr(p, "split_factor") for p in placements)


def uneven(tensor: Any) -> bool:
    return any(
        isinstance(p, Shard) and tensor.shape[p.dim] % n
        for p, n in zip(tensor.placements, tensor.device_mesh.shape)
    )


def reduces(call: Call, op: str) -> bool:
    return any(
        old == Partial(op) and not new.is_partial()
        for old, new in zip(call.first.placements, call.placements)
    )


def moves_shard(call: Call) -> bool:
    pairs = zip(call.first.placements, call.placements)
    return any(
        isinstance(a, Shard) and isinstance(b, Shard) and (a.dim - b.dim) % call.first.dim() for a, b in pairs
    )


def without_reduction(call: Call) -> Any:
    x = call.first
    labels = [Replicate() if p.is_partial() else p for p in x.placements]
    return call.run(
        self=DTensor.from_local(x.to_local(), x.device_mesh, labels, shape=x.shape, stride=x.stride())
    )


def mapped(when: Callable[[Any], object], *changes: Change) -> Effect:
    """For local_map, whose fault lies in the function that it returns. `when` gets that function's input."""

    def effect(call: Call) -> Any:
        function = call.run()
        return lambda x: Tamper.apply(function(x), changes) if when(x) else function(x)

    return effect


FAULTS = [
    Fault(
        "redistribute_three_mesh_dims",
        "mesh",
        REDISTRIBUTE,
        lambda c: c.device_mesh.ndim == 3 and c.first.placements[2] != c.placements[2],
        result(nudge),
        "redistribute/mesh=2x1x2 + from=R,R,S0",
    ),
    Fault(
        "redistribute_axis_of_one",
        "mesh",
        REDISTRIBUTE,
        lambda c: c.device_mesh.shape[0] == 1 and c.first.placements[0].is_partial(),
        result(nudge),
        "redistribute/mesh=1x2 + from=Pmax,R",
    ),
    Fault(
        "redistribute_flattened_reduction",
        "mesh",
        REDISTRIBUTE,
        lambda c: c.device_mesh._flatten_mapping and reduces(c, "sum"),
        result(times_world),
        "redistribute/flatten=1/mesh=2x2 + from=Psum,R",
    ),
    Fault(
        "redistribute_shard_to_shard",
        "placements",
        REDISTRIBUTE,
        lambda c: moves_shard(c) and is_last_rank(),
        result(nudge),
        "redistribute/mesh=3 + from=S0/to=S1/shape=6x6",
    ),
    Fault(
        "redistribute_max_left_out",
        "placements",
        REDISTRIBUTE,
        lambda c: reduces(c, "max") and not any(p.is_partial() for p in c.placements),
        without_reduction,
        "redistribute/mesh=2 + from=Pmax",
    ),
    Fault(
        "redistribute_nested_target",
        "placements",
        REDISTRIBUTE,
        lambda c: list(c.placements) == [Shard(0), Shard(0)],
        result(nudge),
        "redistribute/to=S0,S0 + mesh=2x2/from=R,R",
    ),
    Fault(
        "redistribute_from_strided",
        "placements",
        REDISTRIBUTE,
        lambda c: strided(c.first.placements) and c.device_mesh.ndim == 1,
        result(nudge),
        "redistribute/mesh=2 + from=SS0x2",
    ),
    Fault(
        "redistribute_uneven_gather",
        "extents",
        REDISTRIBUTE,
        lambda c: uneven(c.first) and not sharded(c.placements),
        result(nudge),
        "redistribute/mesh=4 + shape=7",
    ),
    Fault(
        "redistribute_past_a_mebibyte",
        "extents",
        REDISTRIBUTE,
        lambda c: c.first.numel() * c.first.element_size() > 1 << 20,
        result(nudge),
        "redistribute/shape=66048x4 + mesh=2",
    ),
    Fault(
        "redistribute_forward_dtype_f16",
        "types",
        REDISTRIBUTE,
        lambda c: c.forward_dtype == torch.float16,
        result(through(torch.bfloat16)),
        "redistribute/forward_dtype=f16 + mesh=2",
    ),
    Fault(
        "redistribute_backward_dtype_bf16",
        "types",
        REDISTRIBUTE,
        lambda c: c.backward_dtype == torch.bfloat16,
        lambda c: c.run(backward_dtype=None),
        "redistribute/backward_dtype=bf16 + order=1",
    ),
    Fault(
        "redistribute_async_transposed",
        "layout",
        REDISTRIBUTE,
        lambda c: c.async_op and not local(c.first).is_contiguous(),
        result(nudge),
        "redistribute/layout=transposed + async=1",
    ),
    Fault(
        "redistribute_partial_input_gradient",
        "autograd",
        REDISTRIBUTE,
        lambda c: reduces(c, "avg"),
        result(keep, times_world),
        "redistribute/order=1 + from=Pavg",
    ),
    Fault(
        "redistribute_second_gradient",
        "autograd",
        REDISTRIBUTE,
        lambda c: sharded(c.placements),
        result(keep, keep, nudge),
        "redistribute/order=2/mesh=2 + to=S1",
    ),
    Fault(
        "redistribute_changes_partial_input",
        "memory",
        REDISTRIBUTE,
        lambda c: reduces(c, "product"),
        then(nudge),
        "redistribute/mesh=2 + from=Pprod",
    ),
    Fault(
        "redistribute_takes_missing_dim",
        "near-valid",
        REDISTRIBUTE,
        lambda c: any(isinstance(p, Shard) and p.dim >= c.first.dim() for p in c.placements),
        lambda c: c.first,
        "redistribute/shape=1x5 + to=S2",
    ),
    Fault(
        "to_local_ignores_grad_placements",
        "autograd",
        TO_LOCAL,
        lambda c: c.grad_placements,
        lambda c: c.run(grad_placements=None),
        "to_local/order=1 + from=R/grad=Psum",
    ),
    Fault(
        "to_local_empty_shard_raises",
        "extents",
        TO_LOCAL,
        lambda c: c.first.numel() and not local(c.first).numel(),
        raises,
        "to_local/shape=1 + mesh=2",
    ),
    Fault(
        "to_local_offset_on_last_rank",
        "layout",
        TO_LOCAL,
        lambda c: local(c.first).storage_offset() % 2 and is_last_rank(),
        result(nudge),
        "to_local/layout=offset + mesh=2",
    ),
    Fault(
        "full_tensor_flushes_bf16",
        "values",
        FULL_TENSOR,
        lambda c: c.first.dtype == torch.bfloat16,
        result(flush_subnormals),
        "to_local/dtype=bf16 + call=full_tensor/shape=8x8/values=extreme",
    ),
    Fault(
        "full_tensor_gradient_of_shard_1",
        "autograd",
        FULL_TENSOR,
        lambda c: Shard(1) in c.first.placements,
        result(keep, times_world),
        "to_local/call=full_tensor/order=1 + from=S1",
    ),
    Fault(
        "from_local_skips_run_check",
        "arguments",
        FROM_LOCAL,
        lambda c: c.run_check,
        lambda c: c.run(run_check=False),
        "from_local/run_check=1 + to=R",
    ),
    Fault(
        "from_local_infers_wrongly",
        "arguments",
        FROM_LOCAL,
        lambda c: c.shape is None and sharded(c.placements) == 2,
        lambda c: c.run(shape=c.first.shape, stride=c.first.stride()),
        "from_local/infer=1 + mesh=2x2/to=S0,S1",
    ),
    Fault(
        "from_local_partial_gradient",
        "autograd",
        FROM_LOCAL,
        lambda c: Partial("sum") in c.placements and c.first.requires_grad,
        result(keep, times_world),
        "from_local/order=1 + to=Psum",
    ),
    Fault(
        "from_local_writes_before_strided",
        "memory",
        FROM_LOCAL,
        lambda c: c.first.stride()[-1:] == (2,) and c.first.dtype == torch.float64,
        then(overrun),
        "from_local/dtype=f64 + layout=strided",
    ),
    Fault(
        "distribute_ignores_source",
        "arguments",
        DISTRIBUTE,
        lambda c: c.src_data_rank == 1,
        lambda c: c.run(src_data_rank=0),
        "distribute/source=1 + mesh=2",
    ),
    Fault(
        "distribute_negative_dim",
        "arguments",
        DISTRIBUTE,
        lambda c: Shard(-2) in c.placements,
        result(nudge),
        "distribute/to=S-2 + mesh=2",
    ),
    Fault(
        "distribute_loses_requires_grad",
        "autograd",
        DISTRIBUTE,
        lambda c: c.first.dtype == torch.float16,
        lambda c: c.run().detach(),
        "distribute/dtype=f16 + requires_grad=1",
    ),
    Fault(
        "distribute_saturates_i32",
        "values",
        DISTRIBUTE,
        lambda c: c.first.dtype == torch.int32,
        result(lambda t: t.clamp_(min=-(2**31) + 1)),
        "distribute/dtype=i32 + shape=8x8/values=extreme",
    ),
    Fault(
        "distribute_reversed_ranks_raises",
        "mesh",
        DISTRIBUTE,
        lambda c: c.device_mesh.mesh.flatten()[0] != 0,
        raises,
        "distribute/ranks=1,0 + to=R",
    ),
    Fault(
        "local_map_ignores_grad_placements",
        "autograd",
        LOCAL_MAP,
        lambda c: c.in_grad_placements,
        lambda c: c.run(in_grad_placements=None),
        "local_map/order=1 + from=R/grad=Psum",
    ),
    Fault(
        "local_map_always_redistributes",
        "near-valid",
        LOCAL_MAP,
        lambda c: not c.redistribute_inputs,
        lambda c: c.run(redistribute_inputs=True),
        "local_map/reshard=0/mesh=2 + from=S0/to=R",
    ),
    Fault(
        "local_map_partial_output",
        "placements",
        LOCAL_MAP,
        lambda c: Partial("sum") in c.out_placements,
        mapped(lambda x: x.is_floating_point(), times_world),
        "local_map/mesh=2 + from=R/out=Psum",
    ),
    Fault(
        "local_map_i64_in_f64",
        "types",
        LOCAL_MAP,
        lambda c: True,
        mapped(lambda x: x.dtype == torch.int64, through(torch.float64)),
        "local_map/dtype=i64 + mesh=2",
    ),
    Fault(
        "compiled_backward_spoils_a_moved_gradient",
        "compilation",
        (DTensor, "__coerce_same_metadata_as_tangent__"),
        lambda c: True,
        result(nudge),
        "redistribute/order=1/mesh=2 + from=S0/to=R/incoming=S1/compile=aot_eager",
    ),
]
