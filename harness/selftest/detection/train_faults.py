"""Faults in what a training program crosses: wrappers, pipelines, tensor parallelism and the loop."""

from __future__ import annotations

from typing import Any

import torch
from torch.distributed import fsdp, pipelining
from torch.distributed.tensor import DTensor
from torch.nn.parallel import DistributedDataParallel

from planting import Call, Fault


def forget_the_optimizer(call: Call) -> Any:
    for state in call.optim_state_dict["state"].values():
        state["exp_avg"].zero_()
    return call.run()


def norm_of_own_shards(call: Call) -> Any:
    return call.run(tensors=[t.to_local() if isinstance(t, DTensor) else t for t in call.tensors])


def one_microbatch_too_many(call: Call) -> Any:
    return call.run(grad_scale_factor=call.grad_scale_factor + 1)


FAULTS = [
    Fault(
        "ddp_with_small_buckets_reduces_nothing",
        "options",
        (DistributedDataParallel, "forward"),
        lambda call: call.first.bucket_bytes_cap < 1024,
        lambda call: call.first.module(*call.inputs),
        "train/dp=2/tp=1/pp=1/wrapper=ddp + buckets=small",
    ),
    Fault(
        "divide_factor_ignored",
        "options",
        (fsdp.FSDPModule, "set_gradient_divide_factor"),
        lambda call: True,
        lambda call: None,
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard + divide=factor",
    ),
    Fault(
        "last_stage_scales_by_one_too_many",
        "schedule",
        (pipelining.PipelineStage, "scale_grads"),
        lambda call: call.first.is_last and call.first.num_stages > 2,
        one_microbatch_too_many,
        "train/dp=1/tp=1/pp=2 + schedule=interleaved/microbatches=2",
    ),
    Fault(
        "resumed_adam_loses_its_averages",
        "loop",
        ("torch.distributed.checkpoint.state_dict", "set_state_dict"),
        lambda call: isinstance(call.optimizers, torch.optim.Adam) and "state" in call.optim_state_dict,
        forget_the_optimizer,
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard + optimizer=adam/checkpoint=sharded",
    ),
    Fault(
        "clipping_takes_the_norm_of_own_shards",
        "loop",
        (torch.nn.utils.clip_grad, "_get_total_norm"),
        lambda call: True,
        norm_of_own_shards,
        "train/dp=2/tp=1/pp=1/wrapper=fully_shard + clip=2",
    ),
]
