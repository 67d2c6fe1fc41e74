"""A second set of narrow faults in parallel training, written by a model that had not seen the generators."""

from __future__ import annotations

from typing import Any
from unittest import mock

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy
from torch.distributed.fsdp._fully_shard._fsdp_param import FSDPParam
from torch.distributed.fsdp._fully_shard._fsdp_param_group import FSDPParamGroup
from torch.distributed.fsdp._fully_shard._fsdp_state import FSDPState
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.pipelining import PipelineStage
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import RowwiseParallel, SequenceParallel
from torch.nn.parallel import DistributedDataParallel

from planting import Call, Fault, Tamper, is_last_rank, skip, through


def is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and bool(value.is_floating_point())


def ends_no_sync_with_bucket_views(call: Call) -> bool:
    ddp = call.first
    resumes = ddp.require_backward_grad_sync and not ddp.require_forward_param_sync
    return bool(ddp.gradient_as_bucket_view and resumes and torch.is_grad_enabled())


def clear_buckets(call: Call) -> Any:
    call.first.zero_grad(set_to_none=False)
    return call.run()


def fill_missing_gradients(call: Call) -> Any:
    for parameter in call.first.parameters():
        if parameter.requires_grad and parameter.grad is None:
            parameter.grad = torch.zeros_like(parameter)
    return call.run()


def sync_first_group(call: Call) -> None:
    call.run(src_param_groups=call.src_param_groups[:1], dst_param_groups=call.dst_param_groups[:1])


def restart_step_counts(call: Call) -> None:
    call.run()
    for state in call.first.optim.state.values():
        if "step" in state:
            state["step"] = torch.zeros_like(state["step"])


def accumulates_under_zero2(call: Call) -> bool:
    is_zero2 = call.state.sharding_strategy == ShardingStrategy.SHARD_GRAD_OP
    return is_zero2 and hasattr(call.handle.flat_param, "_saved_grad_shard")


def forget_saved_shard(call: Call) -> Any:
    del call.handle.flat_param._saved_grad_shard
    return call.run()


def is_padded(call: Call) -> bool:
    return bool(call.first._orig_size[0] % call.first.mesh_info.shard_mesh_size)


def keep_first_chunk(call: Call) -> None:
    whole = call.first.all_gather_outputs[0].clone()
    call.run()
    shard = call.first._sharded_post_forward_param_data
    shard.data.copy_(whole[: shard.numel()])


def reduces_later_dim_shards(call: Call) -> bool:
    return bool(call.first.reduce_grads and any(each.fsdp_placement.dim for each in call.first.fsdp_params))


def overwrite_later_dim_gradients(call: Call) -> Any:
    for each in call.first.fsdp_params:
        fresh = getattr(getattr(each, "_unsharded_param", None), "grad", None)
        if each.fsdp_placement.dim and fresh is not None:
            each.sharded_param.grad = None
    return call.run()


def recomputes_partly_frozen(call: Call) -> bool:
    in_backward = torch._C._current_graph_task_id() != -1
    return in_backward and len({parameter.requires_grad for parameter in call.module.parameters()}) == 2


def round_inputs(call: Call) -> Any:
    args, kwargs = call.run()
    changes = (through(torch.bfloat16),)
    return tuple(Tamper.apply(x, changes) if is_float(x) else x for x in args), kwargs


def drop_partial_reduction(call: Call) -> Any:
    call.first._partial_reduce_output.zero_()
    return call.run()


def clip_over_world(call: Call) -> Any:
    with mock.patch.object(call.first, "process_group", dist.group.WORLD):
        return call.run()


def unfreeze(call: Call) -> None:
    call.run()
    call.module.requires_grad_(True)


def is_norm_without_bias(call: Call) -> bool:
    weight = getattr(call.module, "weight", None)
    return weight is not None and weight.requires_grad and getattr(call.module, "bias", None) is None


def average_weight_gradient(call: Call) -> None:
    call.run()
    ranks = call.device_mesh.size()
    call.module.weight.register_hook(lambda gradient: gradient / ranks)


def averages_with_ignored_targets(call: Call) -> bool:
    return bool(call.reduction == 1 and call.weight is None and (call.target == call.ignore_index).any())


def count_ignored_targets(call: Call) -> Any:
    loss, count = call.run()
    everything = torch.full_like(count, call.target.numel())
    return loss * count / everything, everything


def overwrite_weight_gradients(call: Call) -> Any:
    weights = list(call.weights)
    for weight in weights:
        weight.grad = None
    return call.run(weights=iter(weights))


def is_early_ddp_stage(call: Call) -> bool:
    return isinstance(call.first.submod, DistributedDataParallel) and not call.first.is_last


def is_only_data_sharded(tensor: Any) -> bool:
    if not isinstance(tensor, DTensor) or len(tensor.placements) != 2:
        return False
    return bool(tensor.placements[0].is_shard() and tensor.placements[1].is_replicate())


def has_tp_replicas(call: Call) -> bool:
    return isinstance(call.tensors, list) and any(map(is_only_data_sharded, call.tensors))


def count_each_replica(call: Call) -> Any:
    copies = [t.device_mesh.size(1) if is_only_data_sharded(t) else 1 for t in call.tensors]
    return call.run(tensors=[t for t, count in zip(call.tensors, copies) for _ in range(count)])


def keep_live_learning_rate(call: Call) -> Any:
    state = call.run()
    for loaded, live in zip(state["param_groups"], call.optim.param_groups):
        loaded["lr"] = live["lr"]
    return state


def read_from_chunk_start(call: Call) -> Any:
    return call.run(storage_offsets=[0] * len(call.storage_offsets))


FAULTS = [
    Fault(
        name="bucket_views_lose_no_sync_gradients",
        dimension="ddp",
        target=(DistributedDataParallel, "_pre_forward"),
        when=ends_no_sync_with_bucket_views,
        effect=clear_buckets,
        where="train/dp=2/tp=1/pp=1/wrapper=ddp/sync=last + accumulate=2/buckets=view",
    ),
    Fault(
        name="unused_parameters_get_zero_gradients",
        dimension="ddp",
        target=(DistributedDataParallel, "_post_forward"),
        when=lambda call: call.first.find_unused_parameters and torch.is_grad_enabled(),
        effect=fill_missing_gradients,
        where="train/dp=2/tp=1/pp=1/wrapper=ddp/branch=unused + graph=find_unused",
    ),
    Fault(
        name="later_groups_miss_new_hyperparameters",
        dimension="zero",
        target=(ZeroRedundancyOptimizer, "_sync_param_groups"),
        when=lambda call: len(call.src_param_groups) > 1 and all("lr" in g for g in call.dst_param_groups),
        effect=sync_first_group,
        where="train/dp=2/tp=1/pp=1/wrapper=zero + groups=1",
    ),
    Fault(
        name="loaded_shard_restarts_step_counts",
        dimension="zero",
        target=(ZeroRedundancyOptimizer, "load_state_dict"),
        when=lambda call: is_last_rank(),
        effect=restart_step_counts,
        where="train/dp=2/tp=1/pp=1/wrapper=zero/checkpoint=plain + optimizer=adam",
    ),
    Fault(
        name="summoned_original_params_not_written_back",
        dimension="fsdp1",
        target=("torch.distributed.fsdp._unshard_param_utils", "_writeback_to_local_shard"),
        when=lambda call: call.handle._use_orig_params and is_last_rank(),
        effect=skip,
        where="train/dp=2/tp=1/pp=1/wrapper=fsdp1/orig_params=1 + between=edit",
    ),
    Fault(
        name="shard_grad_op_overwrites_accumulated_shard",
        dimension="fsdp1",
        target=("torch.distributed.fsdp._runtime_utils", "_accumulate_sharded_grad"),
        when=accumulates_under_zero2,
        effect=forget_saved_shard,
        where="train/dp=2/tp=1/pp=1/wrapper=fsdp1/reshard=never + accumulate=2",
    ),
    Fault(
        name="partial_reshard_of_padded_keeps_wrong_chunk",
        dimension="fsdp2",
        target=(FSDPParam, "to_sharded_post_forward"),
        when=is_padded,
        effect=keep_first_chunk,
        where="train/dp=4/tp=1/pp=1/wrapper=fully_shard/reshard=pairs + width=3/units=layers",
    ),
    Fault(
        name="column_shards_overwrite_accumulated_gradient",
        dimension="fsdp2",
        target=(FSDPParamGroup, "post_backward"),
        when=reduces_later_dim_shards,
        effect=overwrite_later_dim_gradients,
        where="train/dp=2/tp=1/pp=1/wrapper=fully_shard/shard_dim=1 + accumulate=2",
    ),
    Fault(
        name="recompute_of_partly_frozen_rounds_inputs",
        dimension="fsdp2",
        target=(FSDPState, "_pre_forward"),
        when=recomputes_partly_frozen,
        effect=round_inputs,
        where="train/dp=2/tp=1/pp=1/wrapper=fully_shard/frozen=biases + recompute=1/units=leaves",
    ),
    Fault(
        name="deferred_all_reduce_loses_earlier_batches",
        dimension="hsdp",
        target=(FSDPParamGroup, "post_backward"),
        when=lambda call: call.first.all_reduce_grads and call.first._partial_reduce_output is not None,
        effect=drop_partial_reduction,
        where="train/dp=4/tp=1/pp=1/wrapper=fully_shard/sync=reduce_scatter + replicas=2/accumulate=2",
    ),
    Fault(
        name="hybrid_clipping_sums_norm_over_replicas",
        dimension="hsdp",
        target=(FullyShardedDataParallel, "clip_grad_norm_"),
        when=lambda call: "HYBRID" in call.first.sharding_strategy.name,
        effect=clip_over_world,
        where="train/dp=4/tp=1/pp=1/wrapper=fsdp1/replicas=2/mixed=1 + layers=1/steps=1/clip=1",
    ),
    Fault(
        name="rowwise_linear_unfreezes_parameters",
        dimension="tp",
        target=(RowwiseParallel, "_partition_linear_fn"),
        when=lambda call: any(not parameter.requires_grad for parameter in call.module.parameters()),
        effect=unfreeze,
        where="train/dp=1/tp=2/pp=1/style=tensor/frozen=weights + model=mlp",
    ),
    Fault(
        name="biasless_norm_averages_weight_gradient",
        dimension="sp",
        target=(SequenceParallel, "_replicate_module_fn"),
        when=is_norm_without_bias,
        effect=average_weight_gradient,
        where="train/dp=1/tp=2/pp=1/style=sequence/layers=1 + model=mlp",
    ),
    Fault(
        name="mean_loss_counts_ignored_targets",
        dimension="loss",
        target=("torch.distributed.tensor.parallel.loss", "_nll_loss_forward"),
        when=averages_with_ignored_targets,
        effect=count_ignored_targets,
        where="train/dp=1/tp=2/pp=1/head=ignored + style=tensor/loss_parallel=1",
    ),
    Fault(
        name="later_local_stages_skip_gradient_scaling",
        dimension="pipeline",
        target=(PipelineStage, "scale_grads"),
        when=lambda call: call.first.stage_index >= call.first.group_size,
        effect=skip,
        where="train/dp=1/tp=1/pp=2/schedule=interleaved + microbatches=2",
    ),
    Fault(
        name="split_backward_overwrites_weight_gradients",
        dimension="pipeline",
        target=("torch.distributed.pipelining.stage", "stage_backward_weight"),
        when=lambda call: is_last_rank(),
        effect=overwrite_weight_gradients,
        where="train/dp=1/tp=1/pp=2/schedule=zero_bubble + microbatches=2",
    ),
    Fault(
        name="early_ddp_stages_never_sync_gradients",
        dimension="2d",
        target=(PipelineStage, "backward_maybe_with_nosync"),
        when=is_early_ddp_stage,
        effect=lambda call: call.run(last_backward=False),
        where="train/dp=2/tp=1/pp=2/wrapper=ddp/graph=find_unused + schedule=gpipe",
    ),
    Fault(
        name="total_norm_counts_each_tp_replica",
        dimension="2d",
        target=("torch.nn.utils.clip_grad", "_get_total_norm"),
        when=has_tp_replicas,
        effect=count_each_replica,
        where="train/dp=2/tp=2/pp=1/clip=2 + wrapper=fully_shard/style=tensor/model=mlp",
    ),
    Fault(
        name="flat_optimizer_state_loses_learning_rate",
        dimension="checkpoint",
        target=("torch.distributed.checkpoint.state_dict", "_unflatten_optim_state_dict"),
        when=lambda call: dist.is_initialized() and dist.get_world_size() > 1,
        effect=keep_live_learning_rate,
        where="train/checkpoint=flattened/groups=1 + dp=2/tp=1/pp=1/wrapper=ddp",
    ),
    Fault(
        name="resharding_load_ignores_offset_in_chunk",
        dimension="checkpoint",
        target=("torch.distributed.checkpoint.planner_helpers", "_create_read_item_for_tensor"),
        when=lambda call: any(call.storage_offsets),
        effect=read_from_chunk_start,
        where="train/resume=resharded + dp=2/tp=1/pp=1/wrapper=fully_shard/checkpoint=sharded",
    ),
]
