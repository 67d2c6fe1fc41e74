"""DistributedDataParallel and its options, for the `train` suite."""

import copy
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, post_localSGD_hook, powerSGD_hook

from rankdiff_program import Case, require


def average_each(group: Any, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """DDP checks these annotations, and refuses them as text."""
    for gradient in bucket.gradients():
        gradient.div_(group.size())
    return (
        dist.all_reduce(bucket.buffer(), group=group, async_op=True).get_future().then(lambda f: f.value()[0])
    )


def add_hook(case: Case, model: Any, group: Any) -> None:
    """The hooks that compress or stay local do neither in their first steps."""
    if case["option"] == "own_hook":
        model.register_comm_hook(group, average_each)
    elif case["option"] == "power_sgd":
        model.register_comm_hook(powerSGD_hook.PowerSGDState(group), powerSGD_hook.powerSGD_hook)
    elif case["option"] == "local_sgd":
        state = post_localSGD_hook.PostLocalSGDState(group, None, start_localSGD_iter=100)
        model.register_comm_hook(state, post_localSGD_hook.post_localSGD_hook)
    elif case["hook"]:
        model.register_comm_hook(group, default_hooks.allreduce_hook)


def with_ddp(case: Case, stage: Any, mesh: Any) -> nn.Module:
    options: dict[str, Any] = {}
    if case["option"] == "mesh":
        options["device_mesh"] = mesh
    elif case["option"] != "copied":
        options["process_group"] = mesh.get_group()
    if case["graph"] in ("find_unused", "skip_unused"):
        options["find_unused_parameters"] = True
    if case["graph"] == "skip_unused":
        require("nn.parallel.DistributedDataParallel", "skip_all_reduce_unused_params")
        options["skip_all_reduce_unused_params"] = True
    if case["graph"] == "static":
        options["static_graph"] = True
    if "small" in case["buckets"]:
        options["bucket_cap_mb"] = 1e-5
    if "view" in case["buckets"]:
        options["gradient_as_bucket_view"] = True
    if case["buckets"] == "batched":
        require("nn.parallel.DistributedDataParallel", "batched_grad_copy")
        options["batched_grad_copy"] = True
    if case["option"] == "bucket_list":
        require("nn.parallel.DistributedDataParallel", "bucket_cap_mb_list")
        options["bucket_cap_mb_list"] = [1e-4, 2e-4]
    if case["option"] == "no_init_sync":
        require("nn.parallel.DistributedDataParallel", "init_sync")
        options["init_sync"] = False
    if case["counter"] == "unsynced":
        options["broadcast_buffers"] = False
    model = nn.parallel.DistributedDataParallel(stage, **options)
    if case["option"] == "copied":
        model = copy.deepcopy(model)
    add_hook(case, model, mesh.get_group())
    return model


def let_counters_drift(case: Case, model: Any, amount: int) -> None:
    """Unless it is told not to, DDP gives every rank the first one's buffers before a forward."""
    for layer in model.module.layers.values():
        if case["counter"] == "rebound":
            layer.count = layer.count + amount
        else:
            layer.count += amount
