"""A fourth set of narrow faults in DTensor operators, written by a model that had not seen the generators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.distributed._functional_collectives import _are_we_tracing
from torch.distributed.tensor import DTensor, Shard
from torch.distributed.tensor._api import _ToTorchTensor
from torch.distributed.tensor._op_schema import OutputSharding
from torch.distributed.tensor._ops._mask_buffer import MaskBuffer
from torch.distributed.tensor.placement_types import _StridedShard

from planting import Call, Fault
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
    mislabels,
    pending,
    placed,
    placements,
    relabel,
    runs_locally,
    shard_dims,
    unreduced,
)


def best_of_each_shard(call: Call) -> Any:
    reduced = pending(call.self, "max" if call.largest else "min")
    return OutputSharding(tuple(placed(spec, reduced) for spec in call.run().output_spec))


def permute_shards_backwards(call: Call) -> Any:
    moved = [
        Shard(call.dims[p.dim] % call.self.ndim) if type(p) is Shard else p for p in call.self.placements
    ]
    return mislabels(lambda old: moved)(call)


def has_shard_in_long_cycle(call: Call) -> bool:
    dims = [dim % len(call.dims) for dim in call.dims]
    return any(dims[dims[dim]] != dim for dim in shard_dims(call.self))


def has_unrepeated_shard_after_new_dims(call: Call) -> bool:
    added, sharded = len(call.repeats) - call.self.ndim, shard_dims(call.self)
    return added > 0 and bool(sharded) and all(call.repeats[dim + added] == 1 for dim in sharded)


def average_shard_losses(call: Call) -> Any:
    loss, total_weight = call.run()
    target = call.target.redistribute(placements=call.self.placements)._local_tensor
    term, _ = aten.nll_loss_forward(call.self._local_tensor, target, None, 1, call.ignore_index)
    return DTensor(term, placed(loss._spec, pending(call.self, "avg")), requires_grad=False), total_weight


def has_strided_shard_in(tensor: Any, dims: Sequence[int]) -> bool:
    return any(
        isinstance(p, _StridedShard) and (p.dim in dims or p.dim - tensor.ndim in dims)
        for p in tensor.placements
    )


def stacks_partial_with_replicas(call: Call) -> bool:
    first, *rest = call.tensors
    return is_partial(first) and not shard_dims(first) and bool(rest) and all(map(is_replicated, rest))


def lerp_to_terms(call: Call) -> Any:
    ends = [relabel(end, unreduced(end.placements)) if is_partial(end) else end for end in call.tensors1]
    return call.run(tensors1=ends)


def has_two_uneven_dims(call: Call) -> bool:
    ranks = call.mesh.size(call.mesh_dim)
    return all(call.current_logical_shape[dim] % ranks for dim in (call.self.dim, call.new_shard_dim))


def keep_padding_of_new_dim(call: Call) -> Any:
    shard, dim = call.run(), call.new_shard_dim
    padding = list(shard.shape)
    padding[dim] = -(-call.current_logical_shape[dim] // call.mesh.size(call.mesh_dim)) - shard.size(dim)
    return torch.cat([shard, shard.new_zeros(padding)], dim)


def has_other_shape_of_same_size(call: Call) -> bool:
    return bool(
        shard_dims(call.self)
        and len(call.size) == call.self.ndim
        and list(call.size) != list(call.self.shape)
        and math.prod(call.size) == math.prod(call.self.shape)
    )


def zeros_like_shard(call: Call) -> Any:
    spec = placed(call.run()._spec, unreduced(call.self.placements))
    return DTensor(torch.zeros_like(call.self._local_tensor, dtype=call.dtype), spec, requires_grad=False)


def scatter_without_step(call: Call) -> Any:
    start = slice(call.start, call.end).indices(call.input_sizes[call.dim])[0]
    return call.run(start=start, end=start + call.grad_output.shape[call.dim], step=1)


def forget_gradient_placements(call: Call) -> Any:
    call.ctx.grad_placements = None
    return call.run()


def has_dynamic_shard(tensor: Any) -> bool:
    return any(isinstance(tensor.shape[dim], torch.SymInt) for dim in shard_dims(tensor))


def reduce_operand_in_place(call: Call) -> Any:
    power = call.run()
    reduced = call.self.redistribute(placements=unreduced(call.self.placements))
    call.self._local_tensor.data.copy_(reduced._local_tensor)
    return power


def cast_to_first(call: Call) -> Any:
    return call.run(tensors=[tensor.to(call.tensors[0].dtype) for tensor in call.tensors])


def reuse_first_mask(call: Call) -> Any:
    first = getattr(call.self, "first_mask", None)
    if first is None or first.shape != call.mask.shape:
        first = call.self.first_mask = call.mask
    return call.run(mask=first)


FAULTS = [
    in_rule(
        "topk_of_one_keeps_indices_within_shard",
        "argument",
        aten.topk.default,
        lambda call: (
            call.k == 1
            and len(shard_dims(call.self)) == 1
            and is_sharded(call.self, call.dim)
            and has_no_partial(call.self)
        ),
        best_of_each_shard,
    ),
    in_dispatch(
        "var_drops_correction_when_gathering",
        "argument",
        aten.var.correction,
        lambda call: (
            call.correction not in (None, 1) and any(is_sharded(call.self, dim) for dim in call.dim or ())
        ),
        instead(correction=1),
    ),
    in_rule(
        "permute_moves_shard_by_inverse_order",
        "argument",
        aten.permute.default,
        has_shard_in_long_cycle,
        permute_shards_backwards,
    ),
    in_rule(
        "repeat_leaves_shard_before_new_dims",
        "argument",
        aten.repeat.default,
        has_unrepeated_shard_after_new_dims,
        runs_locally(),
    ),
    in_dispatch(
        "nll_loss_with_ignored_class_averages_shards",
        "argument",
        aten.nll_loss_forward.default,
        lambda call: (
            call.reduction == 1
            and call.ignore_index >= 0
            and call.weight is None
            and call.self.ndim == 2
            and shard_dims(call.self) == [0]
            and has_no_partial(call.self)
            and placements(call.target)
        ),
        average_shard_losses,
    ),
    in_rule(
        "real_fft_checks_only_last_dim",
        "argument",
        aten._fft_r2c.default,
        lambda call: (
            any(is_sharded(call.self, dim) for dim in call.dim[:-1])
            and not is_sharded(call.self, call.dim[-1])
            and has_no_partial(call.self)
        ),
        runs_locally(),
    ),
    in_rule(
        "rsub_takes_number_from_each_partial_term",
        "placement",
        aten.rsub.Scalar,
        lambda call: is_partial(call.self),
        runs_locally(),
    ),
    in_rule(
        "stack_after_partial_counts_replicas_per_rank",
        "placement",
        aten.stack.default,
        stacks_partial_with_replicas,
        runs_locally(lambda call: call.tensors[0].placements),
    ),
    in_rule(
        "sum_over_strided_shard_left_unreduced",
        "placement",
        aten.sum.dim_IntList,
        lambda call: has_strided_shard_in(call.self, call.dim or ()),
        mislabels(unreduced),
    ),
    in_dispatch(
        "foreach_lerp_moves_shards_to_unreduced_end",
        "placement",
        aten._foreach_lerp_.Scalar,
        lambda call: any(
            shard_dims(start) and is_partial(end) for start, end in zip(call.self, call.tensors1)
        ),
        lerp_to_terms,
    ),
    Fault(
        "reshard_of_two_uneven_dims_keeps_padding",
        "shape",
        (Shard, "_to_new_shard_dim"),
        has_two_uneven_dims,
        keep_padding_of_new_dim,
        WHERE,
    ),
    in_dispatch(
        "new_zeros_takes_same_size_for_same_shape",
        "shape",
        aten.new_zeros.default,
        has_other_shape_of_same_size,
        zeros_like_shard,
    ),
    in_dispatch(
        "slice_backward_drops_step_beside_shards",
        "backward",
        aten.slice_backward.default,
        lambda call: (
            call.step > 1 and shard_dims(call.grad_output) and not is_sharded(call.grad_output, call.dim)
        ),
        scatter_without_step,
    ),
    Fault(
        "to_local_backward_ignores_partial_gradient_placement",
        "backward",
        (_ToTorchTensor, "backward"),
        lambda call: any(placement.is_partial() for placement in call.ctx.grad_placements or ()),
        forget_gradient_placements,
        WHERE,
    ),
    in_rule(
        "mean_takes_dynamic_shards_as_even",
        "compile",
        aten.mean.default,
        lambda call: has_dynamic_shard(call.self) and has_no_partial(call.self),
        runs_locally(lambda call: pending(call.self, "avg")),
    ),
    in_dispatch(
        "tanh_backward_traced_reads_unreduced_gradient",
        "compile",
        aten.tanh_backward.default,
        lambda call: _are_we_tracing() and is_partial(call.grad_output),
        lambda call: call.run(grad_output=relabel(call.grad_output, unreduced(call.grad_output.placements))),
    ),
    in_dispatch(
        "pow_reduces_partial_operand_in_place",
        "aliasing",
        aten.pow.Tensor_Scalar,
        lambda call: is_partial(call.self) and call.self.is_contiguous() and not _are_we_tracing(),
        reduce_operand_in_place,
    ),
    in_dispatch(
        "cat_casts_to_first_type_when_resharding",
        "dtype",
        aten.cat.default,
        lambda call: (
            len({tensor.dtype for tensor in call.tensors}) > 1
            and len({placements(tensor) for tensor in call.tensors}) > 1
        ),
        cast_to_first,
    ),
    in_rule(
        "bmm_of_batch_shards_skips_inner_mesh_reduction",
        "mesh",
        aten.bmm.default,
        lambda call: shard_dims(call.self) == [0, 2] and shard_dims(call.mat2) == [0, 1],
        mislabels(unreduced),
    ),
    Fault(
        "embedding_reuses_mask_of_earlier_lookup",
        "sequence",
        (MaskBuffer, "materialize_mask"),
        lambda call: not _are_we_tracing(),
        reuse_first_mask,
        WHERE,
    ),
]
