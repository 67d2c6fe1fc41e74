"""A seventh set of narrow faults in DTensor operators, written by a model that never saw the generators."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Replicate, Shard
from torch.distributed.tensor._api import _FromTorchTensor
from torch.distributed.tensor._op_schema import OutputSharding
from torch.distributed.tensor._ops._mask_buffer import MaskBuffer
from torch.distributed.tensor.placement_types import _StridedShard

from planting import Call, Fault, skip
from rule_planting import (
    WHERE,
    aten,
    has_no_partial,
    in_dispatch,
    in_rule,
    instead,
    is_partial,
    is_replicated,
    is_sharded,
    longest_shard,
    on_each_term,
    placed,
    placements,
    relabel,
    runs_locally,
    shard_count,
    shard_dims,
    unreduced,
)


def wrap_start_by_shard(call: Call) -> Any:
    length = longest_shard(call.self, call.dim)
    return call.run(start=max(call.start + length, 0))


def normalizes_batch_shards_without_running_statistics(call: Call) -> bool:
    return bool(
        call.training
        and call.running_mean is None
        and shard_dims(call.input) == [0]
        and all(map(is_replicated, (call.weight, call.bias)))
        and has_no_partial(call.input)
    )


def normalize_each_shard(call: Call) -> Any:
    output, *statistics = call.run().output_spec
    replicas = [Replicate()] * output.mesh.ndim
    return OutputSharding(
        (placed(output, call.input.placements), *(placed(spec, replicas) for spec in statistics))
    )


def has_fractional_scale(call: Call) -> bool:
    return any(scale is not None and scale % 1 for scale in (call.scales_h, call.scales_w))


def has_strided_shard_on_dim(call: Call) -> bool:
    return any(
        isinstance(p, _StridedShard) and call.dim in (p.dim, p.dim - call.self.ndim)
        for p in call.self.placements
    )


def cross_of_shards(call: Call) -> Any:
    shard = torch.linalg.cross(call.self._local_tensor, call.other._local_tensor, dim=call.dim)
    return DTensor(shard, placed(call.run()._spec, call.self.placements), requires_grad=False)


def shape_last_piece_like_first(call: Call) -> Any:
    sharding = call.run()
    specs = sharding.output_spec
    return dataclasses.replace(sharding, output_spec=type(specs)([*specs[:-1], specs[0]]))


def has_short_last_piece(call: Call) -> bool:
    size = call.self.shape[call.dim]
    return bool(0 < call.split_size < size and size % call.split_size)


def has_partial_gradient_for_replica(call: Call) -> bool:
    return bool(
        call.ctx.grad_placements is None
        and is_partial(call.grad_output)
        and not any(p.is_partial() for p in call.ctx.forward_input_placements)
        and unreduced(call.grad_output.placements) == list(call.ctx.forward_input_placements)
    )


def pass_gradient_term(call: Call) -> Any:
    return call.run(grad_output=relabel(call.grad_output, unreduced(call.grad_output.placements)))


def expands_dynamic_shards(call: Call) -> bool:
    added = len(call.size) - call.self.ndim
    return any(isinstance(call.size[dim + added], torch.SymInt) for dim in shard_dims(call.self))


def view_of_replica(call: Call) -> Any:
    length, offset = Shard.local_shard_size_and_offset(
        call.local_tensor.size(0), call.mesh.size(call.mesh_dim), call.shard_index
    )
    return call.local_tensor.narrow(0, offset, length)


def has_narrow_integers(tensor: Any) -> bool:
    return tensor.dtype in (torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32)


def sorts_dim_of_second_shard(call: Call) -> bool:
    sharded = shard_dims(call.self)
    return len(set(sharded)) == 2 and sharded[1] == call.dim % call.self.ndim and has_no_partial(call.self)


PLANS: dict[Any, Any] = {}


def reuse_plan_of_same_chunk_shape(call: Call) -> Any:
    source = call.src_spec
    chunk = tuple(longest_shard(source, dim) for dim in range(source.ndim))
    return PLANS.setdefault((source.mesh, source.placements, call.dst_spec.placements, chunk), call.run())


FAULTS = [
    in_dispatch(
        "grid_sample_drops_padding_mode_for_batch_shards",
        "argument",
        aten.grid_sampler_2d.default,
        lambda call: call.padding_mode != 0 and is_sharded(call.input, 0),
        instead(padding_mode=0),
    ),
    in_dispatch(
        "nearest_upsample_drops_fractional_scale_for_channel_shards",
        "argument",
        aten.upsample_nearest2d.default,
        lambda call: has_fractional_scale(call) and is_sharded(call.self, 1),
        instead(scales_h=None, scales_w=None),
    ),
    in_dispatch(
        "complex_fft_drops_orthonormal_scale_when_gathering",
        "argument",
        aten._fft_c2c.default,
        lambda call: call.normalization == 1 and any(is_sharded(call.self, dim) for dim in call.dim),
        lambda call: call.run(normalization=0 if call.forward else 2),
    ),
    in_dispatch(
        "cross_checks_only_last_dim",
        "argument",
        aten.linalg_cross.default,
        lambda call: (
            is_sharded(call.self, call.dim)
            and not is_sharded(call.self, -1)
            and placements(call.self) == placements(call.other)
            and has_no_partial(call.self)
        ),
        cross_of_shards,
    ),
    in_dispatch(
        "slice_wraps_negative_start_by_length_of_shard",
        "argument",
        aten.slice.Tensor,
        lambda call: is_sharded(call.self, call.dim) and call.start is not None and call.start < 0,
        wrap_start_by_shard,
    ),
    in_rule(
        "batch_norm_without_running_statistics_normalizes_each_shard",
        "argument",
        aten.native_batch_norm.default,
        normalizes_batch_shards_without_running_statistics,
        normalize_each_shard,
    ),
    in_dispatch(
        "mul_by_negative_number_keeps_partial_max",
        "placement",
        aten.mul.Tensor,
        lambda call: is_partial(call.self, "max") and isinstance(call.other, (int, float)) and call.other < 0,
        on_each_term,
    ),
    in_rule(
        "cumprod_is_linear_in_partial_sum",
        "placement",
        aten.cumprod.default,
        lambda call: is_partial(call.self) and not is_sharded(call.self, call.dim),
        runs_locally(),
    ),
    in_rule(
        "lerp_is_linear_in_partial_weight",
        "placement",
        aten.lerp.Tensor,
        lambda call: (
            is_replicated(call.self)
            and is_replicated(call.end)
            and is_partial(call.weight)
            and not shard_dims(call.weight)
        ),
        runs_locally(lambda call: call.weight.placements),
    ),
    in_rule(
        "softmax_misses_strided_shard_on_dim",
        "placement",
        aten._softmax.default,
        lambda call: has_strided_shard_on_dim(call) and has_no_partial(call.self),
        runs_locally(),
    ),
    in_rule(
        "log_softmax_takes_shards_of_length_one_as_singleton",
        "shape",
        aten._log_softmax.default,
        lambda call: (
            is_sharded(call.self, call.dim)
            and call.self.shape[call.dim] == shard_count(call.self, call.dim)
            and has_no_partial(call.self)
        ),
        runs_locally(),
    ),
    in_rule(
        "split_beside_shards_shapes_short_last_piece_like_first",
        "shape",
        aten.split.Tensor,
        lambda call: (
            shard_dims(call.self) and not is_sharded(call.self, call.dim) and has_short_last_piece(call)
        ),
        shape_last_piece_like_first,
    ),
    Fault(
        "from_local_backward_leaves_gradient_of_replica_unreduced",
        "backward",
        (_FromTorchTensor, "backward"),
        has_partial_gradient_for_replica,
        pass_gradient_term,
        WHERE,
    ),
    in_dispatch(
        "max_pool2d_backward_drops_ceil_mode_for_batch_shards",
        "backward",
        aten.max_pool2d_with_indices_backward.default,
        lambda call: call.ceil_mode and is_sharded(call.self, 0),
        instead(ceil_mode=False),
    ),
    Fault(
        "embedding_traced_leaves_rows_of_other_shards_unmasked",
        "compile",
        (MaskBuffer, "apply_mask"),
        lambda call: _are_we_tracing(),
        skip,
        WHERE,
    ),
    in_rule(
        "expand_keeps_global_size_of_dynamic_shards",
        "compile",
        aten.expand.default,
        expands_dynamic_shards,
        lambda call: OutputSharding(call.run().output_spec),
    ),
    Fault(
        "row_shard_of_replica_shares_its_memory",
        "aliasing",
        (Shard, "_replicate_to_shard"),
        lambda call: call.self.dim == 0 and call.local_tensor.is_contiguous() and not _are_we_tracing(),
        view_of_replica,
        WHERE,
    ),
    in_dispatch(
        "cumsum_keeps_narrow_integer_type_when_gathering",
        "dtype",
        aten.cumsum.default,
        lambda call: (
            call.dtype is None and has_narrow_integers(call.self) and is_sharded(call.self, call.dim)
        ),
        lambda call: call.run().to(call.self.dtype),
    ),
    in_rule(
        "sort_checks_only_first_sharded_mesh_dim",
        "mesh",
        aten.sort.default,
        sorts_dim_of_second_shard,
        runs_locally(),
    ),
    Fault(
        "redistribution_plan_is_cached_by_chunk_shape",
        "sequence",
        ("torch.distributed.tensor._redistribute", "_gen_transform_infos"),
        lambda call: (
            not _are_we_tracing() and shard_dims(call.src_spec) == [0] and is_replicated(call.dst_spec)
        ),
        reuse_plan_of_same_chunk_shape,
        WHERE,
    ),
]
