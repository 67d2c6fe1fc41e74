"""A third set of narrow faults in DTensor operators, written by a model that had not seen the generators.

They share no target with those in `blind_operator_faults` and `fresh_operator_faults`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Partial, Shard
from torch.distributed.tensor._redistribute import Redistribute
from torch.distributed.tensor.placement_types import _MaskPartial

from planting import Call, Effect, Fault, skip
from rule_planting import (
    PROPAGATOR,
    WHERE,
    OperatorFault,
    aten,
    has_no_partial,
    in_dispatch,
    in_rule,
    is_partial,
    is_replicated,
    is_sharded,
    mislabels,
    placements,
    relabel,
    runs_locally,
    shard_dims,
    target,
    unreduced,
)


class KeywordKeyFault(OperatorFault):
    """The keyword arguments are left out of the key of the sharding caches."""

    def plant(self) -> None:
        for table in (PROPAGATOR.op_to_schema_info, PROPAGATOR.op_to_schema_info_for_single_dim_strategy):
            if info := table.get(self.operator):
                table[self.operator] = dataclasses.replace(info, static_kwargkey=None)
        torch._C._clear_DTensor_sharding_propagator_cache()


def moves_shards(by: int, index: int = 0) -> Effect:
    """A rule that puts the shards of one output on the wrong dimension."""

    def move(old: Sequence[Any]) -> list[Any]:
        return [Shard(p.dim + by) if type(p) is Shard else p for p in old]

    return mislabels(move, index)


def terms(tensor: Any) -> Any:
    """This rank's terms of a pending reduction, taken for its result."""
    return relabel(tensor, unreduced(tensor.placements))


def truncates_floats(call: Call) -> bool:
    return call.self.tensor_meta.dtype.is_floating_point and call.dtype in (torch.int32, torch.int64)


def has_cancelling_pads(call: Call) -> bool:
    pairs = enumerate(zip(call.pad[::2], call.pad[1::2]))
    sharded = [(left, right) for i, (left, right) in pairs if is_sharded(call.self, -1 - i)]
    return any(left for left, _ in sharded) and all(left + right == 0 for left, right in sharded)


def has_shard_between_indices(call: Call) -> bool:
    indexed = [dim for dim, index in enumerate(call.indices) if index is not None]
    return (
        len(indexed) == 2
        and indexed[1] - indexed[0] == 2
        and shard_dims(call.self) == [indexed[0] + 1]
        and all(is_replicated(index) for index in call.indices)
    )


def has_shard_after_reduced_dims(call: Call) -> bool:
    sharded = shard_dims(call.self)
    return bool(sharded) and all(dim % call.self.ndim < min(sharded) for dim in call.dim)


def is_wider_scalar(call: Call) -> bool:
    return bool(
        placements(call.other)
        and call.other.ndim == 0
        and call.self.is_floating_point()
        and call.other.is_floating_point()
        and call.other.dtype.itemsize > call.self.dtype.itemsize
    )


def write_to_contiguous_copy(call: Call) -> Any:
    call.run(self=call.self.clone(memory_format=torch.contiguous_format))
    return call.self


def has_crossed_shards(call: Call) -> bool:
    return len(shard_dims(call.self)) == 1 and (
        placements(call.self) != placements(call.tensor) == placements(call.self)[::-1]
    )


def compare_terms(call: Call) -> Any:
    return call.run(self=terms(call.self), other=terms(call.other))


def has_uneven_rows(call: Call) -> bool:
    shape = call.self.offset_shape
    return bool(shape and shape[call.self.offset_dim] % call.mesh.size(call.mesh_dim))


def offset_by_floor_division(call: Call) -> Any:
    """Chunks one row too short put each offset one row lower for every earlier rank."""
    return call.run(tensor=call.tensor + call.mesh.get_local_rank(call.mesh_dim))


def reuse_gathered_tensor(call: Call) -> Any:
    """Keeps the result until the input is written to, though the caller may write to the result."""
    key = (call.input._version, call.placements, repr(call.dtype_config))
    fresh = call.run()
    old_key, old = getattr(call.input, "_gathered", (None, None))
    if old_key == key:
        return DTensor(old, fresh._spec, requires_grad=fresh.requires_grad)
    call.input._gathered = (key, fresh._local_tensor)
    return fresh


def scatter_without_inner_reduction(call: Call) -> Any:
    outer, inner = call.grad_output.placements
    return call.run(grad_output=relabel(call.grad_output, [outer, *unreduced([inner])]))


def freeze_local_size(call: Call) -> Any:
    """Takes the sizes of the first call, without a guard on them."""
    sharding = call.run()
    if sharding.use_val_from_redistribute_schema:
        spec, size, *rest = sharding.redistribute_schema.args_schema
        frozen = [n.node.hint if isinstance(n, torch.SymInt) else n for n in size]
        sharding.redistribute_schema.args_schema = (spec, frozen, *rest)
    return sharding


def swaps_shard_dims(call: Call) -> bool:
    old, new = shard_dims(call.current_spec), shard_dims(call.target_spec)
    return len(set(old)) == 2 and old == new[::-1]


FAULTS = [
    in_rule(
        "cast_to_integer_truncates_each_partial_term",
        "dtype",
        aten._to_copy.default,
        lambda call: is_partial(call.self) and truncates_floats(call),
        runs_locally(),
    ),
    in_dispatch(
        "mul_promotes_shards_to_zero_dim_operand",
        "dtype",
        aten.mul.Tensor,
        lambda call: shard_dims(call.self) and is_wider_scalar(call),
        lambda call: call.run().to(call.other.dtype),
    ),
    in_rule(
        "pad_that_keeps_size_taken_as_none",
        "argument",
        aten.constant_pad_nd.default,
        lambda call: has_no_partial(call.self) and has_cancelling_pads(call),
        runs_locally(),
    ),
    in_rule(
        "roll_without_dims_checks_only_rows",
        "argument",
        aten.roll.default,
        lambda call: not call.dims and shard_dims(call.self) and not is_sharded(call.self, 0),
        runs_locally(),
    ),
    in_rule(
        "index_takes_separated_indices_as_adjacent",
        "argument",
        aten.index.Tensor,
        has_shard_between_indices,
        moves_shards(-1),
    ),
    in_rule(
        "stack_wraps_negative_dim_by_input_rank",
        "argument",
        aten.stack.default,
        lambda call: (
            call.dim < 0
            and all(shard_dims(tensor) == [tensor.ndim + call.dim] for tensor in call.tensors)
            and len({placements(tensor) for tensor in call.tensors}) == 1
        ),
        moves_shards(1),
    ),
    in_rule(
        "logsumexp_shifts_shard_once_for_two_dims",
        "argument",
        aten.logsumexp.default,
        lambda call: len(call.dim) == 2 and not call.keepdim and has_shard_after_reduced_dims(call),
        moves_shards(1),
    ),
    in_rule(
        "min_indices_ignore_keepdim",
        "argument",
        aten.min.dim,
        lambda call: (
            call.keepdim and min(shard_dims(call.self), default=0) > call.dim % max(call.self.ndim, 1)
        ),
        moves_shards(-1, index=1),
    ),
    in_rule(
        "dot_takes_shards_of_different_mesh_dims_as_aligned",
        "mesh",
        aten.dot.default,
        lambda call: has_crossed_shards(call) and has_no_partial(call.self),
        runs_locally(lambda call: [Partial() if p.is_shard() else p for p in call.self.placements]),
    ),
    in_dispatch(
        "equal_compares_partial_terms",
        "placement",
        aten.equal.default,
        lambda call: is_partial(call.self) and placements(call.self) == placements(call.other),
        compare_terms,
    ),
    Fault(
        "embedding_offsets_uneven_rows_by_floor",
        "shape",
        (_MaskPartial, "_partition_value"),
        has_uneven_rows,
        offset_by_floor_division,
        WHERE,
    ),
    in_dispatch(
        "foreach_mul_scales_shards_by_unreduced_factor",
        "placement",
        aten._foreach_mul_.Tensor,
        lambda call: shard_dims(call.self[0]) and not has_no_partial(call.other),
        lambda call: call.run(other=terms(call.other)),
    ),
    in_dispatch(
        "addcmul_inplace_misses_strided_view_when_resharding",
        "aliasing",
        aten.addcmul_.default,
        lambda call: (
            shard_dims(call.self)
            and not call.self.is_contiguous()
            and placements(call.tensor1) != placements(call.self)
        ),
        write_to_contiguous_copy,
    ),
    Fault(
        "gather_of_shards_reuses_result_written_to",
        "sequence",
        (Redistribute, "forward"),
        lambda call: (
            shard_dims(call.input)
            and is_replicated(call)
            and not _are_we_tracing()
            and not call.input.is_inference()
        ),
        reuse_gathered_tensor,
        WHERE,
    ),
    KeywordKeyFault(
        "std_cache_key_omits_keepdim", "sequence", target(aten.std.correction), lambda call: True, skip, WHERE
    ),
    in_dispatch(
        "gelu_backward_reads_unreduced_input",
        "backward",
        aten.gelu_backward.default,
        lambda call: call.approximate == "tanh" and is_partial(call.self),
        lambda call: call.run(self=terms(call.self)),
    ),
    in_rule(
        "select_backward_leaves_shard_at_inserted_dim",
        "backward",
        aten.select_backward.default,
        lambda call: call.dim > 0 and shard_dims(call.grad_output) == [call.dim],
        moves_shards(-1),
    ),
    Fault(
        "redistribute_backward_reduces_outer_mesh_dim_only",
        "backward",
        ("torch.distributed.tensor._redistribute", "_redistribute_backward"),
        lambda call: call.grad_output.placements == (Partial(), Partial()) and shard_dims(call.previous_spec),
        scatter_without_inner_reduction,
        WHERE,
    ),
    in_rule(
        "view_freezes_dynamic_size_of_shards",
        "compile",
        aten.view.default,
        lambda call: (
            shard_dims(call.self)
            and len(call.size) > call.self.ndim
            and any(isinstance(n, torch.SymInt) for n in call.self.shape)
        ),
        freeze_local_size,
    ),
    Fault(
        "redistribute_traced_skips_swap_of_shard_dims",
        "compile",
        ("torch.distributed.tensor._redistribute", "redistribute_local_tensor"),
        lambda call: _are_we_tracing() and swaps_shard_dims(call),
        lambda call: call.local_tensor.clone(),
        WHERE,
    ),
]
