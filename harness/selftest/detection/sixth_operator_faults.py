"""A sixth set of narrow faults in DTensor operators, written by a model that had not seen the generators."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch._prims_common import make_contiguous_strides_for
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Shard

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
    pending,
    relabel,
    runs_locally,
    shard_count,
    shard_dims,
    unreduced,
)


def has_reversed_dims_to_gather(call: Call) -> bool:
    first, second = call.dim1 % call.self.ndim, call.dim2 % call.self.ndim
    return call.offset != 0 and first > second and bool({first, second} & set(shard_dims(call.self)))


def swap_diagonal_dims(call: Call) -> Any:
    first, second = call.dim1, call.dim2
    return call.run(dim1=second, dim2=first)


def embeds_before_batch_shard(call: Call) -> bool:
    sharded, rank = shard_dims(call.self), call.self.ndim + 1
    return (
        len(sharded) == 1
        and has_no_partial(call.self)
        and min(call.dim1 % rank, call.dim2 % rank) <= sharded[0] < call.self.ndim - 1
    )


def rolls_by_whole_shards(call: Call) -> bool:
    """Whether each shift of a sharded dimension looks like a full turn to one shard."""
    tensor = call.self
    moves = [(shift, dim) for shift, dim in zip(call.shifts, call.dims) if is_sharded(tensor, dim)]
    return bool(moves) and all(
        tensor.shape[dim] and shift * shard_count(tensor, dim) % tensor.shape[dim] == 0
        for shift, dim in moves
    )


def adds_average_to_sum(call: Call) -> bool:
    return (
        is_partial(call.self)
        and is_partial(call.other, "avg")
        and not shard_dims(call.self)
        and not shard_dims(call.other)
    )


def unpad_from_front(call: Call) -> Any:
    shard, dim = call.run(), call.self.dim
    length = -(-call.tensor.size(dim) // call.mesh.size(call.mesh_dim))
    padding = list(shard.shape)
    padding[dim] = length - shard.size(dim)
    padded = torch.cat([shard, shard.new_zeros(padding)], dim)
    return padded.narrow(dim, padding[dim], shard.size(dim)).contiguous()


def divide_by_count_of_targets(call: Call) -> Any:
    return call.run(total_weight=torch.full_like(call.total_weight, call.self.shape[0]))


def view_gathered_buffer(call: Call) -> Any:
    """Views the shards, which arrive one after another, as the whole tensor."""
    whole = call.run()
    return torch.cat(whole.chunk(call.mesh.size(call.mesh_dim), call.self.dim)).reshape(whole.shape)


def gathers_even_inner_dim(call: Call) -> bool:
    dim = call.self.dim
    return bool(dim > 0 and call.current_logical_shape[dim] % call.mesh.size(call.mesh_dim) == 0)


def is_permuted_shard(call: Call) -> bool:
    shard = call.inner_tensors["_local_tensor"]
    return bool(
        type(shard) is torch.Tensor
        and any(p.is_shard() for p in call.flatten_spec[0])
        and not shard.is_contiguous()
    )


def assume_contiguous(call: Call) -> Any:
    return call.run(outer_stride=make_contiguous_strides_for(call.outer_size))


def average_in_single_precision(call: Call) -> Any:
    return call.run(self=call.self.float()).double()


def leaves_only_inner_of_nested_shards(call: Call) -> bool:
    old, new = call.current_spec.placements, call.target_spec.placements
    return bool(
        len(old) == 2
        and type(old[0]) is Shard
        and old[0] == old[1] == new[1]
        and new[0].is_replicate()
        and not is_uneven(call.current_spec, old[0].dim)
    )


def gather_outer_mesh_dim(call: Call) -> Any:
    mesh, shard = call.current_spec.mesh, call.current_spec.placements[0]
    shape = list(call.local_tensor.shape)
    shape[shard.dim] *= mesh.size(0)
    return shard._to_replicate_tensor(call.local_tensor, mesh, 0, shape)


FAULTS = [
    in_dispatch(
        "cholesky_solve_drops_upper_for_sharded_factor",
        "argument",
        aten.cholesky_solve.default,
        lambda call: call.upper and shard_dims(call.input2),
        instead(upper=False),
    ),
    in_dispatch(
        "transposed_convolution_drops_output_padding_for_batch_shards",
        "argument",
        aten.convolution.default,
        lambda call: call.transposed and any(call.output_padding) and is_sharded(call.input, 0),
        lambda call: call.run(output_padding=[0] * len(call.output_padding)),
    ),
    in_dispatch(
        "diagonal_sorts_dims_but_keeps_offset_when_gathering",
        "argument",
        aten.diagonal.default,
        has_reversed_dims_to_gather,
        swap_diagonal_dims,
    ),
    in_rule(
        "diag_embed_takes_new_dims_as_last",
        "argument",
        aten.diag_embed.default,
        embeds_before_batch_shard,
        runs_locally(),
    ),
    in_rule(
        "roll_by_length_of_shard_taken_as_full_turn",
        "argument",
        aten.roll.default,
        rolls_by_whole_shards,
        runs_locally(),
    ),
    in_rule(
        "vector_norm_above_order_two_adds_norms_of_shards",
        "argument",
        aten.linalg_vector_norm.default,
        lambda call: (
            2 < call.ord < math.inf
            and shard_dims(call.self)
            and (not call.dim or len(call.dim) == call.self.ndim)
            and has_no_partial(call.self)
        ),
        runs_locally(lambda call: pending(call.self, "sum")),
    ),
    in_rule(
        "amin_commutes_with_partial_max",
        "placement",
        aten.amin.default,
        lambda call: is_partial(call.self, "max") and not shard_dims(call.self),
        runs_locally(),
    ),
    in_rule(
        "add_takes_partial_average_for_partial_sum",
        "placement",
        aten.add.Tensor,
        adds_average_to_sum,
        runs_locally(),
    ),
    in_rule(
        "slice_scatter_writes_replica_into_each_partial_term",
        "placement",
        aten.slice_scatter.default,
        lambda call: is_partial(call.self) and not shard_dims(call.self) and is_replicated(call.src),
        runs_locally(),
    ),
    in_dispatch(
        "addmm_adds_unreduced_bias_to_row_shards",
        "placement",
        aten.addmm.default,
        lambda call: is_partial(call.self) and is_sharded(call.mat1, 0),
        lambda call: call.run(self=relabel(call.self, unreduced(call.self.placements))),
    ),
    in_rule(
        "t_moves_shard_of_vector",
        "shape",
        aten.t.default,
        lambda call: call.self.ndim == 1 and shard_dims(call.self),
        mislabels(lambda old: [Shard(1) if type(p) is Shard else p for p in old]),
    ),
    Fault(
        "reduce_scatter_unpads_uneven_inner_dim_from_front",
        "shape",
        (Shard, "_reduce_shard_tensor"),
        lambda call: call.self.dim > 0 and call.tensor.size(call.self.dim) % call.mesh.size(call.mesh_dim),
        unpad_from_front,
        WHERE,
    ),
    in_dispatch(
        "nll_loss_backward_divides_weighted_shards_by_batch_size",
        "backward",
        aten.nll_loss_backward.default,
        lambda call: (
            call.reduction == 1
            and call.weight is not None
            and call.self.ndim == 2
            and is_sharded(call.self, 0)
        ),
        divide_by_count_of_targets,
    ),
    in_dispatch(
        "embedding_backward_drops_frequency_scale_when_gathering",
        "backward",
        aten.embedding_dense_backward.default,
        lambda call: call.scale_grad_by_freq and shard_dims(call.grad_output),
        instead(scale_grad_by_freq=False),
    ),
    Fault(
        "gather_traced_views_buffer_of_inner_dim_shards",
        "compile",
        (Shard, "_to_replicate_tensor"),
        lambda call: _are_we_tracing() and call.local_tensor.ndim > 2 and gathers_even_inner_dim(call),
        view_gathered_buffer,
        WHERE,
    ),
    Fault(
        "unflatten_assumes_contiguous_shards",
        "compile",
        (DTensor, "__tensor_unflatten__"),
        is_permuted_shard,
        assume_contiguous,
        WHERE,
    ),
    in_dispatch(
        "cat_of_one_tensor_shares_its_shards",
        "aliasing",
        aten.cat.default,
        lambda call: len(call.tensors) == 1 and shard_dims(call.tensors[0]),
        lambda call: relabel(call.tensors[0], call.tensors[0].placements),
    ),
    in_dispatch(
        "mean_over_double_shards_accumulates_in_single",
        "dtype",
        aten.mean.dim,
        lambda call: (
            call.dtype is None
            and call.self.dtype == torch.float64
            and any(is_sharded(call.self, dim) for dim in call.dim or ())
        ),
        average_in_single_precision,
    ),
    Fault(
        "redistribute_gathers_outer_of_nested_shards_directly",
        "mesh",
        ("torch.distributed.tensor._redistribute", "redistribute_local_tensor"),
        leaves_only_inner_of_nested_shards,
        gather_outer_mesh_dim,
        WHERE,
    ),
    in_cache_key("flip_cache_key_omits_dims", aten.flip.default),
]
