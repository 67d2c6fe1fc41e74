"""An eighth set of narrow faults in DTensor operators, written by a model that never saw the generators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Shard
from torch.distributed.tensor._api import _ToTorchTensor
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
    is_sharded,
    is_uneven,
    longest_shard,
    mislabels,
    placed,
    placements,
    relabel,
    runs_locally,
    shard_count,
    shard_dims,
)
from third_operator_faults import moves_shards, terms


def keeps_dim_before_shards(call: Call) -> bool:
    sharded = shard_dims(call.self)
    return bool(sharded) and call.dim % call.self.ndim < min(sharded) and call.self.shape[call.dim] != 1


def has_pieces_that_shard_evenly(call: Call) -> bool:
    return (
        is_sharded(call.self, call.dim)
        and has_no_partial(call.self)
        and len(call.split_sizes) > 1
        and all(size % shard_count(call.self, call.dim) == 0 for size in call.split_sizes)
    )


def split_each_shard(call: Call) -> Any:
    sizes = [size // shard_count(call.self, call.dim) for size in call.split_sizes]
    shards = call.self._local_tensor.split_with_sizes(sizes, call.dim)
    return [
        DTensor(shard, placed(piece._spec, call.self.placements), requires_grad=False)
        for shard, piece in zip(shards, call.run())
    ]


def has_strided_shard_after_new_dim(call: Call) -> bool:
    dim = call.dim % (call.self.ndim + 1)
    return any(isinstance(p, _StridedShard) and p.dim >= dim for p in call.self.placements)


def as_plain_shards(old: Sequence[Any]) -> list[Any]:
    return [Shard(p.dim) if isinstance(p, _StridedShard) else p for p in old]


def add_to_each_term(call: Call) -> Any:
    old = call.self
    sums = call.run(self=[terms(tensor) if is_partial(tensor) else tensor for tensor in old])
    return [relabel(new, tensor.placements) if is_partial(tensor) else new for new, tensor in zip(sums, old)]


def has_shorter_index_beside_dim(call: Call) -> bool:
    return (
        placements(call.self) == placements(call.index) == placements(call.src)
        and has_no_partial(call.self)
        and not is_sharded(call.self, call.dim)
        and any(call.index.shape[dim] < call.self.shape[dim] for dim in shard_dims(call.self))
    )


def locate_by_floor_division(call: Call) -> Any:
    size, shards = call.self.shape[call.dim], shard_count(call.self, call.dim)
    owner, offset = divmod(call.index % size, max(size // shards, 1))
    return call.run(index=min(owner * longest_shard(call.self, call.dim) + offset, size - 1))


def has_gradient_of_uneven_inner_dim(call: Call) -> bool:
    spec = call.ctx.dtensor_spec
    return call.grad_output is not None and any(dim > 0 and is_uneven(spec, dim) for dim in shard_dims(spec))


def infer_shape_of_gradient(call: Call) -> Any:
    gradient, *rest = call.run()
    return DTensor.from_local(call.grad_output, gradient.device_mesh, gradient.placements), *rest


def fill_input(call: Call) -> Any:
    filled = call.run()
    if filled.placements == call.self.placements:
        call.self._local_tensor.data.copy_(filled._local_tensor)
    return filled


def compares_integers_with_fraction(call: Call) -> bool:
    return not call.self.is_floating_point() and isinstance(call.other, float) and call.other % 1 > 0


def differs_on_inner_mesh_dim_only(call: Call) -> bool:
    first, second = placements(call.self), placements(call.other)
    return (
        len(first) == len(second) == 2
        and first[0] == second[0]
        and first[0].is_shard()
        and first[1] != second[1]
        and has_no_partial(call.self)
        and has_no_partial(call.other)
    )


FAULTS = [
    in_dispatch(
        "kthvalue_clamps_k_to_length_of_shard",
        "argument",
        aten.kthvalue.default,
        lambda call: is_sharded(call.self, call.dim) and call.k > longest_shard(call.self, call.dim),
        lambda call: call.run(k=longest_shard(call.self, call.dim)),
    ),
    in_dispatch(
        "qr_drops_complete_mode_for_batch_shards",
        "argument",
        aten.linalg_qr.default,
        lambda call: call.mode == "complete" and call.A.ndim > 2 and is_sharded(call.A, 0),
        instead(mode="reduced"),
    ),
    in_dispatch(
        "inverse_real_fft_infers_even_length_when_gathering",
        "argument",
        aten._fft_c2r.default,
        lambda call: call.last_dim_size % 2 and is_sharded(call.self, call.dim[-1]),
        lambda call: call.run(last_dim_size=call.last_dim_size - 1),
    ),
    in_rule(
        "squeeze_shifts_shard_past_dim_that_stays",
        "argument",
        aten.squeeze.dim,
        keeps_dim_before_shards,
        moves_shards(-1),
    ),
    in_dispatch(
        "baddbmm_drops_alpha_for_contraction_shards",
        "argument",
        aten.baddbmm.default,
        lambda call: call.alpha != 1 and is_sharded(call.batch1, 2) and is_sharded(call.batch2, 1),
        instead(alpha=1),
    ),
    in_dispatch(
        "split_by_divisible_sizes_splits_each_shard",
        "argument",
        aten.split_with_sizes.default,
        has_pieces_that_shard_evenly,
        split_each_shard,
    ),
    in_rule(
        "reciprocal_commutes_with_partial_max",
        "placement",
        aten.reciprocal.default,
        lambda call: is_partial(call.self, "max"),
        runs_locally(),
    ),
    in_dispatch(
        "argmax_along_dim_reads_unreduced_average",
        "placement",
        aten.argmax.default,
        lambda call: call.dim is not None and is_partial(call.self, "avg"),
        lambda call: call.run(self=terms(call.self)),
    ),
    in_rule(
        "unsqueeze_shifts_strided_shard_as_plain",
        "placement",
        aten.unsqueeze.default,
        has_strided_shard_after_new_dim,
        mislabels(as_plain_shards),
    ),
    in_dispatch(
        "foreach_add_adds_number_to_each_partial_term",
        "placement",
        aten._foreach_add.Scalar,
        lambda call: any(map(is_partial, call.self)),
        add_to_each_term,
    ),
    in_rule(
        "scatter_takes_shards_of_shorter_index_as_aligned",
        "shape",
        aten.scatter.src,
        has_shorter_index_beside_dim,
        runs_locally(),
    ),
    in_dispatch(
        "select_locates_row_of_uneven_shards_by_floor",
        "shape",
        aten.select.int,
        lambda call: is_uneven(call.self, call.dim),
        locate_by_floor_division,
    ),
    in_dispatch(
        "bilinear_upsample_backward_drops_align_corners_for_batch_shards",
        "backward",
        aten.upsample_bilinear2d_backward.default,
        lambda call: call.align_corners and is_sharded(call.grad_output, 0),
        instead(align_corners=False),
    ),
    Fault(
        "to_local_backward_takes_inner_dim_shards_as_even",
        "backward",
        (_ToTorchTensor, "backward"),
        has_gradient_of_uneven_inner_dim,
        infer_shape_of_gradient,
        WHERE,
    ),
    Fault(
        "gather_keeps_padding_of_dynamic_dim",
        "compile",
        (Shard, "_maybe_unpad_tensor"),
        lambda call: isinstance(call.logical_dim_size, torch.SymInt),
        lambda call: call.local_tensor,
        WHERE,
    ),
    Fault(
        "shard_of_replica_traced_takes_first_chunk_of_inner_dim",
        "compile",
        (Shard, "_replicate_to_shard"),
        lambda call: _are_we_tracing() and call.self.dim > 0,
        instead(shard_index=0),
        WHERE,
    ),
    in_dispatch(
        "index_fill_beside_shards_writes_to_its_input",
        "aliasing",
        aten.index_fill.int_Scalar,
        lambda call: (
            shard_dims(call.self)
            and not is_sharded(call.self, call.dim)
            and call.self.is_contiguous()
            and not _are_we_tracing()
        ),
        fill_input,
    ),
    in_dispatch(
        "ge_casts_fraction_to_type_of_integer_shards",
        "dtype",
        aten.ge.Scalar,
        lambda call: shard_dims(call.self) and compares_integers_with_fraction(call),
        lambda call: call.run(other=int(call.other)),
    ),
    in_rule(
        "minimum_aligns_operands_on_outer_mesh_dim_only",
        "mesh",
        aten.minimum.default,
        differs_on_inner_mesh_dim_only,
        runs_locally(),
    ),
    in_cache_key("amax_cache_key_omits_dims", aten.amax.default),
]
