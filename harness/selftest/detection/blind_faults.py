"""Narrow faults in parallel training, written by a model that had not seen the generators."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.fsdp._fully_shard._fsdp_param_group import FSDPParamGroup
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.pipelining.schedules import _PipelineSchedule
from torch.distributed.pipelining.stage import _PipelineStageBase
from torch.distributed.tensor import DTensor, Replicate
from torch.distributed.tensor.parallel import ColwiseParallel, SequenceParallel
from torch.nn.parallel import DistributedDataParallel

from planting import Call, Fault, after, before, local, skip

FSDP_RUNTIME = "torch.distributed.fsdp._runtime_utils"
LOSS = "torch.distributed.tensor.parallel.loss"
STATES = "torch.distributed.checkpoint.state_dict"
MEAN, SUM = 1, 2


def any_frozen(params: Iterable[Any]) -> bool:
    return any(not param.requires_grad for param in params)


def scale_gradients(params: Iterable[Any], factor: float) -> None:
    for param in params:
        if param.grad is not None:
            local(param.grad).mul_(factor)


def broadcast_trainable_only(call: Call) -> None:
    frozen = {name for name, param in call.module.named_parameters() if not param.requires_grad}
    call.run(params_and_buffers_to_ignore={*call.params_and_buffers_to_ignore, *frozen})


def divide_by_world(call: Call) -> Any:
    call.tensor.mul_(call.process_group.size() / dist.get_world_size())
    return call.run()


def reset_steps(*optimizers: Any) -> None:
    for state in (state for optimizer in optimizers for state in optimizer.state.values()):
        if torch.is_tensor(state.get("step")):
            state["step"] = torch.zeros_like(state["step"])


def drop_saved_shard(call: Call) -> None:
    call.handle.flat_param._saved_grad_shard.zero_()


def has_stale_shard(call: Call) -> bool:
    saved = getattr(call.handle.flat_param, "_saved_grad_shard", None)
    return saved is not None and call.state.sharding_strategy.name == "SHARD_GRAD_OP"


def sharded_params(group: Any) -> list[Any]:
    return [param.sharded_param for param in group.fsdp_params]


def drop_last_row(call: Call) -> None:
    for param in call.first.fsdp_params:
        grad = param.sharded_param.grad
        if grad is not None and local(grad).shape != param.padded_sharded_param_size:
            local(grad)[-1:].zero_()


def is_two_dimensional(param: Any) -> bool:
    return isinstance(param, DTensor) and param.device_mesh.ndim == 2


def unreduced(grad: Any) -> Any:
    placements = [Replicate() if p.is_partial() else p for p in grad.placements]
    return DTensor.from_local(local(grad), grad.device_mesh, placements, run_check=False)


def skip_bias_reduction(call: Call) -> None:
    call.module.bias.register_hook(unreduced)


def norm_of_local_shards(call: Call) -> Any:
    return call.run(tensors=[local(tensor) for tensor in call.tensors])


def first_step_only(call: Call) -> Any:
    stage = call.first
    if not hasattr(stage, "first_kwargs"):
        stage.first_kwargs = {}
    return call.run(kwargs=stage.first_kwargs.setdefault(call.fwd_chunk_id, call.kwargs))


def stop_scaling(call: Call) -> None:
    call.first.scale_grads = False


def keep_buffers(call: Call) -> Any:
    kept = [buffer.clone() for buffer in call.model.buffers()]
    result = call.run()
    for buffer, old in zip(call.model.buffers(), kept):
        buffer.data.copy_(old)
    return result


def keep_learning_rates(call: Call) -> None:
    rates = [group["lr"] for optimizer in call.optimizers for group in optimizer.param_groups]
    call.run()
    for group, rate in zip((g for optimizer in call.optimizers for g in optimizer.param_groups), rates):
        group["lr"] = rate


def ends_no_sync(ddp: Any) -> bool:
    syncs = torch.is_grad_enabled() and ddp.require_backward_grad_sync
    return bool(syncs and not ddp.require_forward_param_sync)


def drop_unsharded_gradients(call: Call) -> None:
    for param in call.first.fsdp_params:
        if param.unsharded_accumulated_grad is not None:
            local(param.unsharded_accumulated_grad).zero_()
        scale_gradients([param.unsharded_param], 0)


def accumulating_off_dim_zero(group: Any) -> list[Any]:
    params = [param.sharded_param for param in group.fsdp_params if param.fsdp_placement.dim != 0]
    return [param for param in params if param.grad is not None]


def is_hybrid(tensors: Any) -> bool:
    return isinstance(tensors, list) and any(
        is_two_dimensional(tensor) and tensor.placements[0].is_replicate() for tensor in tensors
    )


def short_shards(state: Any) -> list[Any]:
    if isinstance(state, dict):
        return [shard for value in state.values() for shard in short_shards(value)]
    if not isinstance(state, DTensor):
        return []
    ways = math.prod(state.device_mesh.size(i) for i, p in enumerate(state.placements) if p.is_shard())
    return [local(state)] if local(state).numel() * ways < state.numel() else []


FAULTS = [
    Fault(
        "ddp_frozen_params_miss_first_broadcast",
        "ddp",
        ("torch.nn.parallel.distributed", "_sync_module_states"),
        lambda call: any_frozen(call.module.parameters()),
        broadcast_trainable_only,
        "train/dp=2/tp=1/pp=1/wrapper=ddp/init=per_rank + frozen=first",
    ),
    Fault(
        "ddp_find_unused_drops_no_sync_gradients",
        "ddp",
        (DistributedDataParallel, "_pre_forward"),
        lambda call: call.first.find_unused_parameters and ends_no_sync(call.first),
        before(lambda call: scale_gradients(call.first.parameters(), 0)),
        "train/dp=2/tp=1/pp=1/wrapper=ddp/sync=last + accumulate=2/graph=find_unused",
    ),
    Fault(
        "ddp_bucket_view_stops_syncing_after_eval",
        "ddp",
        (DistributedDataParallel, "_post_forward"),
        lambda call: call.first.gradient_as_bucket_view and not torch.is_grad_enabled(),
        after(lambda call: setattr(call.first, "require_backward_grad_sync", False)),
        "train/dp=2/tp=1/pp=1/wrapper=ddp/between=no_grad + buckets=view",
    ),
    Fault(
        "ddp_hook_on_subgroup_divides_by_world",
        "ddp",
        ("torch.distributed.algorithms.ddp_comm_hooks.default_hooks", "_allreduce_fut"),
        lambda call: call.process_group is not None and call.process_group.size() < dist.get_world_size(),
        divide_by_world,
        "train/dp=2/tp=1/pp=2/wrapper=ddp/hook=1 + schedule=gpipe/graph=find_unused",
    ),
    Fault(
        "zero_new_rate_reaches_first_group_only",
        "zero",
        (ZeroRedundancyOptimizer, "_sync_param_groups"),
        lambda call: len(call.src_param_groups) > 1,
        lambda call: call.function(call.src_param_groups[:1], call.dst_param_groups[:1]),
        "train/dp=2/tp=1/pp=1/wrapper=zero + groups=1",
    ),
    Fault(
        "zero_load_resets_step_count",
        "zero",
        (ZeroRedundancyOptimizer, "load_state_dict"),
        lambda call: call.state_dict["state"],
        after(lambda call: reset_steps(call.first.optim)),
        "train/dp=2/tp=1/pp=1/wrapper=zero/checkpoint=plain + optimizer=adam",
    ),
    Fault(
        "zero_bucket_view_with_frozen_skips_sync",
        "zero",
        (ZeroRedundancyOptimizer, "_sync_params"),
        lambda call: call.first.parameters_as_bucket_view and any_frozen(call.first._all_params),
        skip,
        "train/dp=2/tp=1/pp=1/wrapper=zero/option=bucket_view + frozen=biases",
    ),
    Fault(
        "fsdp1_inf_norm_clips_by_two_norm",
        "fsdp1",
        (FullyShardedDataParallel, "clip_grad_norm_"),
        lambda call: float(call.norm_type) == math.inf,
        lambda call: call.run(norm_type=2.0),
        "train/dp=2/tp=1/pp=1/wrapper=fsdp1/clip=inf + layers=1/steps=1/mixed=1",
    ),
    Fault(
        "fsdp1_orig_params_lose_summoned_writes",
        "fsdp1",
        ("torch.distributed.fsdp._unshard_param_utils", "_writeback_to_local_shard"),
        lambda call: call.handle._use_orig_params,
        skip,
        "train/dp=2/tp=1/pp=1/wrapper=fsdp1/orig_params=1 + between=edit",
    ),
    Fault(
        "fsdp1_grad_op_overwrites_accumulated_shard",
        "fsdp1",
        (FSDP_RUNTIME, "_accumulate_sharded_grad"),
        has_stale_shard,
        before(drop_saved_shard),
        "train/dp=2/tp=1/pp=1/wrapper=fsdp1/reshard=never + accumulate=2",
    ),
    Fault(
        "fully_shard_frozen_drops_unsynced_gradients",
        "fsdp2",
        (FSDPParamGroup, "post_backward"),
        lambda call: not call.first.reduce_grads and any_frozen(sharded_params(call.first)),
        after(drop_unsharded_gradients),
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/accumulate=2 + sync=last/frozen=biases",
    ),
    Fault(
        "fully_shard_uneven_shard_loses_last_row",
        "fsdp2",
        (FSDPParamGroup, "post_backward"),
        lambda call: call.first.reduce_grads and not call.first._reshard_after_forward,
        after(drop_last_row),
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/width=3 + layers=1",
    ),
    Fault(
        "fully_shard_other_dim_overwrites_gradient",
        "fsdp2",
        (FSDPParamGroup, "post_backward"),
        lambda call: call.first.reduce_grads and accumulating_off_dim_zero(call.first),
        before(lambda call: scale_gradients(accumulating_off_dim_zero(call.first), 0)),
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/shard_dim=1 + accumulate=2",
    ),
    Fault(
        "fully_shard_kept_params_never_refresh",
        "fsdp2",
        (FSDPParamGroup, "post_backward"),
        lambda call: not call.first.reshard_after_backward,
        after(lambda call: setattr(call.first, "reshard", lambda: None)),
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/sync=unsharded + accumulate=2",
    ),
    Fault(
        "hsdp_deferred_all_reduce_drops_partial_sum",
        "hsdp",
        (FSDPParamGroup, "post_backward"),
        lambda call: call.first.reduce_grads and not call.first.all_reduce_grads,
        after(lambda call: setattr(call.first, "_partial_reduce_output", None)),
        "train/dp=4/tp=1/pp=1/wrapper=fully_shard/sync=reduce_scatter + replicas=2/accumulate=2",
    ),
    Fault(
        "hsdp_foreach_clip_uses_local_norm",
        "hsdp",
        ("torch.nn.utils.clip_grad", "_get_total_norm"),
        lambda call: call.foreach and is_hybrid(call.tensors),
        norm_of_local_shards,
        "train/dp=4/tp=1/pp=1/wrapper=fully_shard/kernel=foreach + replicas=2/clip=2",
    ),
    Fault(
        "sequence_parallel_norm_bias_not_reduced",
        "sequence",
        (SequenceParallel, "_apply"),
        lambda call: getattr(call.module, "bias", None) is not None,
        after(skip_bias_reduction),
        "train/dp=1/tp=2/pp=1/style=sequence/model=transformer + layers=1",
    ),
    Fault(
        "colwise_embedding_forgets_padding_index",
        "tensor",
        (ColwiseParallel, "_partition_embedding_fn"),
        lambda call: getattr(call.module, "padding_idx", None) is not None,
        after(lambda call: setattr(call.module, "padding_idx", None)),
        "train/dp=1/tp=2/pp=1/head=padded + style=tensor/plan=other",
    ),
    Fault(
        "colwise_linear_unfreezes_weight",
        "tensor",
        (ColwiseParallel, "_partition_linear_fn"),
        lambda call: any_frozen(call.module.parameters()),
        after(lambda call: call.module.requires_grad_(True)),
        "train/dp=1/tp=2/pp=1/style=tensor/frozen=weights + layers=1",
    ),
    Fault(
        "loss_parallel_backward_forgets_ignore_index",
        "loss",
        (LOSS, "_nll_loss_and_log_softmax_backward"),
        lambda call: call.ignore_index >= 0,
        lambda call: call.run(ignore_index=-100),
        "train/dp=1/tp=2/pp=1/head=padded + style=tensor/loss_parallel=1",
    ),
    Fault(
        "loss_parallel_sum_backward_takes_mean",
        "loss",
        (LOSS, "_nll_loss_and_log_softmax_backward"),
        lambda call: call.reduction == SUM,
        lambda call: call.run(reduction=MEAN),
        "train/dp=1/tp=2/pp=1/head=summed + style=tensor/loss_parallel=1",
    ),
    Fault(
        "pipeline_reuses_first_step_keywords",
        "pipeline",
        (_PipelineStageBase, "forward_one_chunk"),
        lambda call: call.kwargs,
        first_step_only,
        "train/dp=1/tp=1/pp=2/keywords=1 + schedule=gpipe",
    ),
    Fault(
        "pipeline_eval_turns_off_gradient_scaling",
        "pipeline",
        (_PipelineSchedule, "eval"),
        lambda call: call.first.scale_grads,
        after(stop_scaling),
        "train/dp=1/tp=1/pp=2/between=eval + schedule=gpipe/microbatches=2",
    ),
    Fault(
        "pipeline_frozen_stage_skips_gradient_scaling",
        "pipeline",
        (_PipelineStageBase, "scale_grads"),
        lambda call: any_frozen(call.first.submod.parameters()),
        skip,
        "train/dp=1/tp=1/pp=2/frozen=first + schedule=gpipe/microbatches=2",
    ),
    Fault(
        "pipeline_split_backward_overwrites_gradients",
        "pipeline",
        (_PipelineStageBase, "backward_weight_one_chunk"),
        lambda call: call.bwd_chunk_id == 0,
        before(lambda call: scale_gradients(call.first.submod.parameters(), 0)),
        "train/dp=1/tp=1/pp=2/scale_grads=0/accumulate=2 + schedule=zero_bubble/microbatches=2",
    ),
    Fault(
        "two_dim_accumulation_drops_unsynced_gradients",
        "2d",
        (FSDPParamGroup, "post_backward"),
        lambda call: not call.first.reduce_grads and any(p.is_dtensor for p in call.first.fsdp_params),
        after(drop_unsharded_gradients),
        "train/dp=2/tp=2/pp=1/sync=last + wrapper=fully_shard/style=tensor/accumulate=2",
    ),
    Fault(
        "full_state_dict_load_skips_buffers",
        "checkpoint",
        (STATES, "_load_model_state_dict"),
        lambda call: call.info.full_state_dict and dist.is_initialized(),
        keep_buffers,
        "train/dp=2/tp=1/pp=1/wrapper=ddp/checkpoint=full + counter=1/saves=model",
    ),
    Fault(
        "flat_optimizer_state_load_resets_steps",
        "checkpoint",
        (STATES, "_load_optim_state_dict"),
        lambda call: call.info.flatten_optimizer_state_dict and dist.is_initialized(),
        after(lambda call: reset_steps(*call.optimizers)),
        "train/dp=2/tp=1/pp=1/wrapper=ddp/checkpoint=flattened + optimizer=adam",
    ),
    Fault(
        "sharded_optimizer_load_keeps_fresh_rate",
        "checkpoint",
        (STATES, "_load_optim_state_dict"),
        lambda call: any(isinstance(param, DTensor) for param in call.model.parameters()),
        keep_learning_rates,
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/groups=1 + checkpoint=sharded",
    ),
    Fault(
        "checkpoint_load_zeroes_short_shard",
        "checkpoint",
        ("torch.distributed.checkpoint.state_dict_loader", "_load_state_dict"),
        lambda call: short_shards(call.state_dict),
        after(lambda call: [shard.zero_() for shard in short_shards(call.state_dict)]),
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard/width=3/checkpoint=sharded + optimizer=adam",
    ),
]
