"""Narrow faults in DTensor operators, written by a model that had not seen the generators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard
from torch.distributed.tensor._dtensor_spec import DTensorSpec
from torch.distributed.tensor._op_schema import OutputSharding
from torch.distributed.tensor.placement_types import _StridedShard

from planting import Call, Fault
from rule_planting import (
    WHERE,
    aten,
    has_no_partial,
    in_cache_key,
    in_dispatch,
    in_rule,
    instead,
    is_partial,
    is_replicated,
    is_sharded,
    is_uneven,
    mislabels,
    placed,
    placements,
    relabel,
    runs_locally,
    shard_count,
    shard_dims,
    unreduced,
)


def floor_each_term(call: Call) -> Any:
    return relabel(call.run(self=relabel(call.self, unreduced(call.self.placements))), call.self.placements)


def overwrite_then_subtract(call: Call) -> Any:
    call.out.copy_(call.self)
    return call.run()


def average_of_shards(call: Call) -> list[Any]:
    reduced = {dim % call.self.ndim for dim in call.dim}
    return [Partial("avg") if p.is_shard() and p.dim in reduced else p for p in call.self.placements]


def min_as_max(old: Sequence[Any]) -> list[Any]:
    return [Partial("max") if placement.is_partial("min") else placement for placement in old]


def offset_by_inner_mesh_dim(call: Call) -> Any:
    return call.run(placements=(Replicate(), call.placements[1]))


def squeeze_local_shape(call: Call) -> Any:
    return OutputSharding(call.run().output_spec)


def leave_strided_dim(call: Call) -> Any:
    sharding = call.run()
    pairs = zip(call.self.placements, sharding.output_spec.placements)
    stale = [old if isinstance(old, _StridedShard) else new for old, new in pairs]
    sharding.output_spec = placed(sharding.output_spec, stale)
    return sharding


def add_bias_on_every_rank(call: Call) -> Any:
    return call.run(beta=call.beta * shard_count(call.mat1, 1))


def unreduced_weight_gradient(call: Call) -> Any:
    gradient, weight, bias = call.run()
    return gradient, relabel(weight, unreduced(weight.placements)), bias


def norms_placed_like_first(call: Call) -> Any:
    norms = call.run()
    return [relabel(norm, norms[0].placements) for norm in norms]


def differs_in_reduce_op(call: Call) -> bool:
    new, old = call.value, call.metadata
    return (
        isinstance(new, DTensorSpec)
        and new.placements != old.placements
        and len(new.placements) == len(old.placements)
        and all(a == b or (a.is_partial() and b.is_partial()) for a, b in zip(new.placements, old.placements))
    )


def has_uneven_columns(call: Call) -> bool:
    if type(call.inner_tensors["_local_tensor"]) is not torch.Tensor:  # still tracing
        return False
    mesh = call.inner_tensors["device_mesh"]
    return bool(call.flatten_spec[0] == (Shard(1),) and call.outer_size[1] % mesh.size())


def size_from_local_tensor(call: Call) -> Any:
    size = list(call.inner_tensors["_local_tensor"].shape)
    size[1] *= call.inner_tensors["device_mesh"].size()
    return call.run(outer_size=torch.Size(size))


FAULTS = [
    in_rule(
        "abs_commutes_with_partial_max",
        "placement",
        aten.abs.default,
        lambda call: is_partial(call.self, "max"),
        runs_locally(),
    ),
    in_dispatch(
        "div_floors_each_partial_term",
        "argument",
        aten.div.Tensor_mode,
        lambda call: call.rounding_mode == "floor" and is_partial(call.self) and is_replicated(call.other),
        floor_each_term,
    ),
    in_dispatch(
        "add_inplace_drops_alpha_when_resharding",
        "argument",
        aten.add_.Tensor,
        lambda call: (
            call.alpha != 1
            and shard_dims(call.self)
            and shard_dims(call.other)
            and placements(call.self) != placements(call.other)
        ),
        instead(alpha=1),
    ),
    in_dispatch(
        "sub_out_overwrites_aliased_operand",
        "aliasing",
        aten.sub.out,
        lambda call: call.out is call.other and shard_dims(call.out),
        overwrite_then_subtract,
    ),
    in_rule(
        "mean_keepdim_averages_uneven_shards",
        "shape",
        aten.mean.dim,
        lambda call: (
            call.keepdim
            and has_no_partial(call.self)
            and any(is_uneven(call.self, dim) for dim in call.dim or ())
        ),
        runs_locally(average_of_shards),
    ),
    in_rule(
        "amax_misses_negative_dim_in_list",
        "argument",
        aten.amax.default,
        lambda call: len(call.dim) > 1 and any(dim < 0 and is_sharded(call.self, dim) for dim in call.dim),
        mislabels(unreduced),
    ),
    Fault(
        "argmax_offset_ignores_outer_mesh_dim",
        "mesh",
        ("torch.distributed.tensor._nonlinear_redux", "_convert_to_global_idxs"),
        lambda call: call.dim is not None and shard_dims(call) == [call.dim % len(call.global_shape)] * 2,
        offset_by_inner_mesh_dim,
        WHERE,
    ),
    in_rule(
        "vector_norm_minus_infinity_takes_max",
        "argument",
        aten.linalg_vector_norm.default,
        lambda call: call.ord == -math.inf and shard_dims(call.self),
        mislabels(min_as_max),
    ),
    in_cache_key("split_cache_key_omits_size", aten.split.Tensor),
    in_rule(
        "squeeze_drops_shard_of_one_row",
        "shape",
        aten.squeeze.default,
        lambda call: any(
            call.self.shape[dim] == shard_count(call.self, dim) > 1 for dim in shard_dims(call.self)
        ),
        squeeze_local_shape,
    ),
    in_rule(
        "transpose_leaves_strided_shard_dim",
        "placement",
        aten.transpose.int,
        lambda call: any(isinstance(placement, _StridedShard) for placement in call.self.placements),
        leave_strided_dim,
    ),
    in_dispatch(
        "select_negative_index_returns_copy",
        "aliasing",
        aten.select.int,
        lambda call: call.index < 0 and shard_dims(call.self) and not is_sharded(call.self, call.dim),
        lambda call: call.run().clone(),
    ),
    in_rule(
        "cat_of_three_keeps_sharded_dim",
        "argument",
        aten.cat.default,
        lambda call: (
            len(call.tensors) > 2
            and is_sharded(call.tensors[0], call.dim)
            and len({placements(tensor) for tensor in call.tensors}) == 1
        ),
        runs_locally(lambda call: call.tensors[0].placements),
    ),
    in_rule(
        "gather_misses_negative_sharded_dim",
        "argument",
        aten.gather.default,
        lambda call: (
            call.dim < 0 and is_sharded(call.self, call.dim) and call.self.placements == call.index.placements
        ),
        runs_locally(),
    ),
    in_dispatch(
        "index_put_drops_accumulate_for_sharded_values",
        "argument",
        aten.index_put.default,
        lambda call: call.accumulate and is_sharded(call.values, 0),
        instead(accumulate=False),
    ),
    in_dispatch(
        "embedding_backward_drops_padding_for_column_shards",
        "backward",
        aten.embedding_dense_backward.default,
        lambda call: call.padding_idx >= 0 and is_sharded(call.grad_output, -1),
        instead(padding_idx=-1),
    ),
    in_dispatch(
        "addmm_adds_scaled_bias_on_every_rank",
        "argument",
        aten.addmm.default,
        lambda call: call.beta != 1 and is_sharded(call.mat1, 1) and is_sharded(call.mat2, 0),
        add_bias_on_every_rank,
    ),
    in_rule(
        "bmm_multiplies_two_partials",
        "placement",
        aten.bmm.default,
        lambda call: (
            is_partial(call.self)
            and call.self.placements == call.mat2.placements
            and set(shard_dims(call.self)) <= {0}
        ),
        runs_locally(),
    ),
    in_rule(
        "layer_norm_checks_only_last_normalized_dim",
        "argument",
        aten.native_layer_norm.default,
        lambda call: len(call.normalized_shape) > 1 and shard_dims(call.input) == [call.input.ndim - 2],
        lambda call: OutputSharding(call.run().output_spec),
    ),
    in_rule(
        "layer_norm_backward_bias_unreduced_over_sequence",
        "backward",
        aten.native_layer_norm_backward.default,
        lambda call: call.input.ndim - len(call.normalized_shape) > 1 and is_sharded(call.input, 1),
        mislabels(unreduced, 2),
    ),
    in_dispatch(
        "nll_loss_sum_drops_sharded_class_weights",
        "argument",
        aten.nll_loss_forward.default,
        lambda call: call.reduction == 2 and shard_dims(call.weight),
        instead(weight=None),
    ),
    in_dispatch(
        "convolution_backward_grouped_weight_unreduced",
        "backward",
        aten.convolution_backward.default,
        lambda call: call.groups > 1 and call.output_mask[1] and is_sharded(call.input, 0),
        unreduced_weight_gradient,
    ),
    in_dispatch(
        "avg_pool2d_counts_padding_for_channel_shards",
        "argument",
        aten.avg_pool2d.default,
        lambda call: not call.count_include_pad and is_sharded(call.self, -3),
        instead(count_include_pad=True),
    ),
    in_rule(
        "attention_softmax_keeps_key_shards",
        "placement",
        aten._safe_softmax.default,
        lambda call: call.self.ndim == 4 and is_sharded(call.self, call.dim) and has_no_partial(call.self),
        runs_locally(),
    ),
    in_dispatch(
        "sort_stable_drops_descending_when_gathering",
        "argument",
        aten.sort.stable,
        lambda call: call.stable and call.descending and is_sharded(call.self, call.dim),
        instead(descending=False),
    ),
    in_dispatch(
        "foreach_norm_places_all_like_first",
        "placement",
        aten._foreach_norm.Scalar,
        lambda call: (
            shard_dims(call.self[0])
            and len({len(placements(tensor)) for tensor in call.self}) == 1
            and any(is_replicated(tensor) for tensor in call.self)
        ),
        norms_placed_like_first,
    ),
    in_rule(
        "new_ones_of_same_shape_stays_partial",
        "placement",
        aten.new_ones.default,
        lambda call: (
            is_partial(call.self) and not shard_dims(call.self) and list(call.size) == list(call.self.shape)
        ),
        runs_locally(),
    ),
    Fault(
        "guard_ignores_reduce_op",
        "compile",
        ("torch._dynamo.guards", "check_dtensor_spec"),
        differs_in_reduce_op,
        lambda call: call.run(value=placed(call.value, call.metadata.placements)),
        WHERE,
    ),
    Fault(
        "tangent_partial_taken_as_replicated",
        "compile",
        (DTensor, "__coerce_same_metadata_as_tangent__"),
        lambda call: (
            call.expected_type is None
            and is_partial(call.self)
            and unreduced(call.self.placements) == list(call.flatten_spec[0])
        ),
        lambda call: relabel(call.self, call.flatten_spec[0]),
        WHERE,
    ),
    Fault(
        "unflatten_assumes_even_columns",
        "compile",
        (DTensor, "__tensor_unflatten__"),
        has_uneven_columns,
        size_from_local_tensor,
        WHERE,
    ),
]
