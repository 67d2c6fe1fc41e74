"""More narrow faults in DTensor operators, written by a model that had not seen the generators.

They share no operator with those in `blind_operator_faults`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Partial, Replicate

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
    placements,
    relabel,
    runs_locally,
    shard_count,
    shard_dims,
    unreduced,
)


def fill_each_term(call: Call) -> Any:
    return relabel(call.run(self=relabel(call.self, unreduced(call.self.placements))), call.self.placements)


def copy_sum_for_average(call: Call) -> Any:
    summed = [Partial() if placement.is_partial() else placement for placement in call.src.placements]
    return call.run(src=relabel(call.src, summed))


def zero_for_empty_shard(call: Call) -> Any:
    product = call.run()
    if not call.self._local_tensor.numel():
        product._local_tensor.zero_()
    return product


def reduce_outer_mesh_dim_only(old: Sequence[Any]) -> list[Any]:
    return [old[0], *unreduced(old[1:])]


def is_whole_stepped_slice(call: Call) -> bool:
    return bool(
        call.step > 1
        and is_sharded(call.self, call.dim)
        and not call.start
        and (call.end is None or call.end >= call.self.shape[call.dim])
    )


def batch_by_division(call: Call) -> Any:
    sharding = call.run()
    if sharding.use_val_from_redistribute_schema:
        arguments = list(sharding.redistribute_schema.args_schema)
        arguments[3] = call.N // shard_count(call.input, 0)
        sharding.redistribute_schema.args_schema = tuple(arguments)
    return sharding


def shift_scalars_past_empty_shards(call: Call) -> Any:
    scalars = iter(call.scalars)
    return call.run(scalars=[next(scalars) if tensor._local_tensor.numel() else 0 for tensor in call.self])


def has_nested_uneven_shards(call: Call) -> bool:
    dims = shard_dims(call) if call.placements and call.device_mesh else []
    return len(dims) == 2 and dims[0] == dims[1] and bool(call.size[dims[0]] % call.device_mesh.size())


def chunk_over_flat_mesh(call: Call) -> Any:
    tensor, mesh, dim = call.run(), call.device_mesh, call.placements[0].dim
    whole = call.run(placements=[Replicate(), Replicate()]).to_local().detach()
    outer, inner = mesh.get_coordinate()
    rows = -(-whole.size(dim) // mesh.size())
    start = min((outer * mesh.size(1) + inner) * rows, whole.size(dim))
    chunk = whole.narrow(dim, start, min(rows, whole.size(dim) - start)).contiguous()
    return DTensor(chunk, tensor._spec, requires_grad=tensor.requires_grad)


FAULTS = [
    in_rule(
        "where_aligns_lower_rank_condition_from_left",
        "shape",
        aten.where.self,
        lambda call: (
            call.condition.ndim < call.self.ndim
            and shard_dims(call.condition)
            and call.condition.placements == call.self.placements == call.other.placements
        ),
        runs_locally(),
    ),
    in_dispatch(
        "masked_fill_fills_each_partial_term",
        "placement",
        aten.masked_fill.Scalar,
        lambda call: is_partial(call.self) and is_replicated(call.mask) and not shard_dims(call.self),
        fill_each_term,
    ),
    in_dispatch(
        "copy_into_shards_sums_partial_average",
        "placement",
        aten.copy_.default,
        lambda call: shard_dims(call.self) and is_partial(call.src, "avg"),
        copy_sum_for_average,
    ),
    in_dispatch(
        "prod_of_empty_shard_is_zero",
        "shape",
        aten.prod.dim_int,
        lambda call: is_sharded(call.self, call.dim) and call.self.numel(),
        zero_for_empty_shard,
    ),
    in_rule(
        "sum_of_integers_skips_inner_mesh_dim",
        "dtype",
        aten.sum.default,
        lambda call: (
            not call.self.tensor_meta.dtype.is_floating_point and len(set(shard_dims(call.self))) == 2
        ),
        mislabels(reduce_outer_mesh_dim_only),
    ),
    in_rule(
        "flip_checks_only_first_dim",
        "argument",
        aten.flip.default,
        lambda call: (
            any(is_sharded(call.self, dim) for dim in call.dims) and not is_sharded(call.self, call.dims[0])
        ),
        runs_locally(),
    ),
    in_rule(
        "slice_with_step_taken_as_whole",
        "argument",
        aten.slice.Tensor,
        is_whole_stepped_slice,
        runs_locally(),
    ),
    in_dispatch(
        "clone_to_contiguous_format_shares_shards",
        "aliasing",
        aten.clone.default,
        lambda call: (
            call.memory_format == torch.contiguous_format
            and shard_dims(call.self)
            and call.self.is_contiguous()
        ),
        lambda call: relabel(call.self, call.self.placements),
    ),
    in_rule(
        "scatter_add_of_partial_counts_base_per_rank",
        "placement",
        aten.scatter_add.default,
        lambda call: (
            is_replicated(call.self)
            and is_replicated(call.index)
            and is_partial(call.src)
            and not shard_dims(call.src)
        ),
        runs_locally(lambda call: call.src.placements),
    ),
    in_rule(
        "mm_is_linear_in_partial_min",
        "placement",
        aten.mm.default,
        lambda call: is_replicated(call.self) and is_partial(call.mat2, "min") and not shard_dims(call.mat2),
        runs_locally(lambda call: call.mat2.placements),
    ),
    in_rule(
        "group_norm_divides_uneven_batch",
        "shape",
        aten.native_group_norm.default,
        lambda call: is_uneven(call.input, 0),
        batch_by_division,
    ),
    in_dispatch(
        "nll_loss_backward_drops_ignore_index_unreduced",
        "backward",
        aten.nll_loss_backward.default,
        lambda call: call.reduction == 0 and call.ignore_index >= 0 and is_sharded(call.self, 0),
        instead(ignore_index=-100),
    ),
    in_rule(
        "max_pool2d_unbatched_takes_rows_for_channels",
        "shape",
        aten.max_pool2d_with_indices.default,
        lambda call: call.self.ndim == 3 and shard_dims(call.self) == [1] and has_no_partial(call.self),
        runs_locally(),
    ),
    in_dispatch(
        "attention_drops_scale_for_head_shards",
        "argument",
        aten._scaled_dot_product_flash_attention_for_cpu.default,
        lambda call: call.scale is not None and is_sharded(call.query, 1),
        instead(scale=None),
    ),
    in_dispatch(
        "bucketize_drops_right_for_sharded_boundaries",
        "argument",
        aten.bucketize.Tensor,
        lambda call: call.right and shard_dims(call.boundaries),
        instead(right=False),
    ),
    in_dispatch(
        "foreach_addcdiv_scalars_shift_past_empty_shard",
        "shape",
        aten._foreach_addcdiv_.ScalarList,
        lambda call: all(map(placements, call.self)) and is_uneven(call.self[0], 0),
        shift_scalars_past_empty_shards,
    ),
    Fault(
        "factory_chunks_nested_shards_over_flat_mesh",
        "mesh",
        ("torch.distributed.tensor._api", "_dtensor_init_helper"),
        has_nested_uneven_shards,
        chunk_over_flat_mesh,
        WHERE,
    ),
    in_cache_key("cumsum_cache_key_omits_dim", aten.cumsum.default),
    in_rule(
        "log_softmax_keeps_shards_of_dynamic_dim",
        "compile",
        aten._log_softmax.default,
        lambda call: (
            is_sharded(call.self, call.dim)
            and isinstance(call.self.shape[call.dim], torch.SymInt)
            and has_no_partial(call.self)
        ),
        runs_locally(),
    ),
    in_dispatch(
        "tril_traced_drops_diagonal_for_sharded_matrix",
        "compile",
        aten.tril.default,
        lambda call: _are_we_tracing() and is_sharded(call.self, -2) and call.diagonal != 0,
        instead(diagonal=0),
    ),
]
