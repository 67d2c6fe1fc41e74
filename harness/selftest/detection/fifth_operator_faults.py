"""A fifth set of narrow faults in DTensor operators, written by a model that had not seen the generators."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Partial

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
    on_each_term,
    pending,
    placed,
    placements,
    runs_locally,
    shard_count,
    shard_dims,
)


def scales_row_shards_by_integer(call: Call) -> bool:
    return bool(
        not call.align_corners
        and shard_dims(call.self) == [2]
        and has_no_partial(call.self)
        and not is_uneven(call.self, 2)
        and call.output_size[0] % call.self.shape[2] == 0
    )


def upsample_without_halo(call: Call) -> Any:
    rows, columns = call.output_size
    size = [rows // shard_count(call.self, 2), columns]
    shard = aten.upsample_bilinear2d(call.self._local_tensor, size, False, call.scales_h, call.scales_w)
    return DTensor(shard, placed(call.run()._spec, call.self.placements), requires_grad=False)


def count_in_range_of_shard(call: Call) -> Any:
    counts = torch.histc(call.self._local_tensor, call.bins)
    return DTensor(counts, placed(call.run()._spec, pending(call.self, "sum")), requires_grad=False)


def leave_shards_unshifted(call: Call) -> Any:
    sharding = call.run()
    specs = tuple(placed(spec, call.self.placements) for spec in sharding.output_spec)
    return dataclasses.replace(sharding, output_spec=specs)


def broadcasts_along_shards(call: Call) -> bool:
    return (
        placements(call.self) == placements(call.other)
        and has_no_partial(call.self)
        and any(
            call.self.ndim == call.other.ndim and call.other.shape[dim] == 1 < call.self.shape[dim]
            for dim in shard_dims(call.self)
        )
    )


def index_as_if_even(call: Call) -> Any:
    """Takes the length of a row to be the number of shards times the longest."""
    index, columns, shards = call.run(), call.self.shape[-1], shard_count(call.self, -1)
    flat = index._local_tensor
    flat += flat // columns * (-columns % shards)
    return index


def softmax_backward_of_shards(call: Call) -> Any:
    output = call.output.redistribute(placements=call.grad_output.placements)
    shard = aten._softmax_backward_data(
        call.grad_output._local_tensor, output._local_tensor, call.dim, call.input_dtype
    )
    return DTensor(shard, placed(call.run()._spec, output.placements), requires_grad=False)


def channels_by_division(call: Call) -> Any:
    sharding = call.run()
    if sharding.use_val_from_redistribute_schema:
        gradient, output_size, input_size, *rest = sharding.redistribute_schema.args_schema
        channels = call.input_size[1] // shard_count(call.grad_output, 1)
        wrong = [input_size[0], channels, *input_size[2:]]
        sharding.redistribute_schema.args_schema = (gradient, output_size, wrong, *rest)
    return sharding


def scatter_sum_for_average(call: Call) -> Any:
    return call.run(self=Partial())


def multiply_copy(call: Call) -> Any:
    call.run(self=call.self.clone())
    return call.first


def rebind_out(call: Call) -> Any:
    call.out._local_tensor = call.out._local_tensor.clone()
    return call.run()


def widens_floats(call: Call) -> bool:
    return bool(
        call.dtype is not None
        and call.dtype.is_floating_point
        and call.self.is_floating_point()
        and call.dtype.itemsize > call.self.dtype.itemsize
    )


def widen_afterwards(call: Call) -> Any:
    wide = call.dtype
    return call.run(dtype=None).to(wide)


def divide_by_whole_mesh(call: Call) -> Any:
    return call.run() / (call.mesh.size() // call.mesh.size(call.mesh_dim))


FAULTS = [
    in_dispatch(
        "histc_without_range_bins_each_shard",
        "argument",
        aten.histc.default,
        lambda call: call.min == call.max == 0 and shard_dims(call.self) and has_no_partial(call.self),
        count_in_range_of_shard,
    ),
    in_dispatch(
        "index_reduce_includes_self_for_sharded_source",
        "argument",
        aten.index_reduce.default,
        lambda call: not call.include_self and is_sharded(call.source, call.dim),
        instead(include_self=True),
    ),
    in_rule(
        "unbind_of_negative_dim_leaves_later_shard",
        "argument",
        aten.unbind.int,
        lambda call: call.dim < 0 and min(shard_dims(call.self), default=0) > call.dim + call.self.ndim,
        leave_shards_unshifted,
    ),
    in_dispatch(
        "pad_adds_value_to_each_partial_term",
        "argument",
        aten.constant_pad_nd.default,
        lambda call: call.value != 0 and is_partial(call.self) and not shard_dims(call.self),
        on_each_term,
    ),
    in_dispatch(
        "bilinear_upsample_by_integer_keeps_row_shards",
        "argument",
        aten.upsample_bilinear2d.default,
        scales_row_shards_by_integer,
        upsample_without_halo,
    ),
    in_dispatch(
        "solve_triangular_drops_unit_diagonal_for_batch_shards",
        "argument",
        aten.linalg_solve_triangular.default,
        lambda call: call.unitriangular and call.self.ndim > 2 and is_sharded(call.self, 0),
        instead(unitriangular=False),
    ),
    in_rule(
        "neg_keeps_partial_min",
        "placement",
        aten.neg.default,
        lambda call: is_partial(call.self, "min"),
        runs_locally(),
    ),
    in_rule(
        "div_is_linear_in_partial_divisor",
        "placement",
        aten.div.Tensor,
        lambda call: is_replicated(call.self) and is_partial(call.other) and not shard_dims(call.other),
        runs_locally(lambda call: call.other.placements),
    ),
    in_rule(
        "maximum_commutes_with_partial_average",
        "placement",
        aten.maximum.default,
        lambda call: is_partial(call.self, "avg") and not shard_dims(call.self) and is_replicated(call.other),
        runs_locally(),
    ),
    in_rule(
        "embedding_pairs_index_shards_with_column_shards",
        "placement",
        aten.embedding.default,
        lambda call: (
            shard_dims(call.weight) == [1]
            and shard_dims(call.indices) == [0]
            and pending(call.weight, "sum") == pending(call.indices, "sum")
        ),
        runs_locally(lambda call: call.indices.placements),
    ),
    in_rule(
        "sub_takes_sharded_singleton_as_aligned",
        "shape",
        aten.sub.Tensor,
        broadcasts_along_shards,
        runs_locally(),
    ),
    in_dispatch(
        "argmin_flat_index_assumes_even_columns",
        "shape",
        aten.argmin.default,
        lambda call: call.dim is None and call.self.ndim > 1 and is_uneven(call.self, -1),
        index_as_if_even,
    ),
    in_dispatch(
        "softmax_backward_follows_gradient_sharded_on_dim",
        "backward",
        aten._softmax_backward_data.default,
        lambda call: is_sharded(call.grad_output, call.dim) and has_no_partial(call.grad_output),
        softmax_backward_of_shards,
    ),
    in_rule(
        "nearest_upsample_backward_divides_uneven_channels",
        "backward",
        aten.upsample_nearest2d_backward.default,
        lambda call: is_uneven(call.grad_output, 1),
        channels_by_division,
    ),
    Fault(
        "reduce_scatter_traced_sums_partial_average",
        "compile",
        (Partial, "_reduce_shard_value"),
        lambda call: _are_we_tracing() and call.self.reduce_op == "avg",
        scatter_sum_for_average,
        WHERE,
    ),
    in_dispatch(
        "mul_inplace_traced_loses_write_when_resharding",
        "compile",
        aten.mul_.Tensor,
        lambda call: (
            _are_we_tracing()
            and shard_dims(call.self)
            and placements(call.other) not in ((), placements(call.self))
        ),
        multiply_copy,
    ),
    in_dispatch(
        "add_out_rebinds_shards_away_from_views",
        "aliasing",
        aten.add.out,
        lambda call: shard_dims(call.out),
        rebind_out,
    ),
    in_dispatch(
        "sum_widens_after_adding_shards",
        "dtype",
        aten.sum.dim_IntList,
        lambda call: widens_floats(call) and any(is_sharded(call.self, dim) for dim in call.dim or ()),
        widen_afterwards,
    ),
    Fault(
        "replica_to_partial_divides_by_whole_mesh",
        "mesh",
        (Partial, "_partition_value"),
        lambda call: (
            call.self.reduce_op == "sum"
            and call.mesh.size() > call.mesh.size(call.mesh_dim)
            and call.tensor.is_floating_point()
        ),
        divide_by_whole_mesh,
        WHERE,
    ),
    in_cache_key("index_select_cache_key_omits_dim", aten.index_select.default),
]
