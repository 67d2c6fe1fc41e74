"""How the `train` suite spreads its model over the ranks."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import nn
from torch.distributed import fsdp
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_module
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    PrepareModuleInput,
    PrepareModuleOutput,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)
from torch.utils.checkpoint import checkpoint

from rankdiff_program import Case, require, set_up

from ._train_model import filled_stage, tie


@set_up
def make_mesh(device_type: str, pp: int, dp: int, replicas: int | None, tp: int) -> Any:
    if replicas:
        names = ("pp", "replicate", "dp", "tp")
        return init_device_mesh(device_type, (pp, replicas, dp // replicas, tp), mesh_dim_names=names)
    return init_device_mesh(device_type, (pp, dp, tp), mesh_dim_names=("pp", "dp", "tp"))


def split_block(case: Case, layer: nn.Module, mesh: Any) -> None:
    inner = {"input_layouts": Shard(1)} if case["style"] == "sequence" else {}
    plan: dict[str, Any] = {"up": ColwiseParallel(use_local_output=False, **inner)}
    if case["branch"]:
        plan["other"] = ColwiseParallel(use_local_output=False, **inner)
    if case["model"] == "transformer":
        plan["[qkv]"] = ColwiseParallel(**inner)
    parallelize_module(layer, mesh, plan)
    for name in ("down", "out") if case["model"] == "transformer" else ("down",):
        if case["style"] == "sequence":
            scattering = RowwiseParallel(output_layouts=Shard(1), use_local_output=False)
            gathering = PrepareModuleOutput(output_layouts=Shard(1), desired_output_layouts=Replicate())
            parallelize_module(parallelize_module(getattr(layer, name), mesh, scattering), mesh, gathering)
        else:
            parallelize_module(getattr(layer, name), mesh, RowwiseParallel())
    if case["style"] == "sequence":
        cutting = PrepareModuleInput(input_layouts=Replicate(), desired_input_layouts=Shard(1))
        parallelize_module(parallelize_module(layer.norm, mesh, cutting), mesh, SequenceParallel())
    else:
        distribute_module(layer.norm, mesh, input_fn=lambda _, xs, mesh: DTensor.from_local(xs[0], mesh))


def split_tensors(case: Case, stage: Any, mesh: Any) -> None:
    """Every parameter becomes a DTensor. Between the layers, each rank has the whole activation."""
    for i, layer in enumerate(stage.layers.values()):
        if case["model"] == "linear":
            rows, columns = (
                RowwiseParallel(input_layouts=Replicate()),
                ColwiseParallel(output_layouts=Replicate()),
            )
            parallelize_module(layer, mesh, {"*": rows if i % 2 else columns})
        else:
            split_block(case, layer, mesh)
    if case["head"] and hasattr(stage, "embedding"):
        parallelize_module(stage.embedding, mesh, RowwiseParallel(input_layouts=Replicate()))
    if case["loss_parallel"]:
        parallelize_module(stage.head, mesh, ColwiseParallel(use_local_output=False))
    elif case["head"] and hasattr(stage, "head"):
        parallelize_module(stage.head, mesh, ColwiseParallel(output_layouts=Replicate()))


def with_ddp(case: Case, stage: nn.Module, mesh: Any) -> nn.Module:
    options: dict[str, Any] = {}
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
    model = nn.parallel.DistributedDataParallel(stage, process_group=mesh.get_group(), **options)
    if case["hook"]:
        model.register_comm_hook(mesh.get_group(), allreduce_hook)
    return model


def units_of(case: Case, stage: Any) -> list[Any]:
    if case["units"] == "leaves":
        return [module for module in stage.modules() if list(module.parameters(recurse=False))]
    return [list(stage.layers.values())] if case["units"] == "group" else list(stage.layers.values())


def with_fully_shard(case: Case, stage: Any, mesh: Any) -> nn.Module:
    options: dict[str, Any] = {}
    if case["reshard"] != "default":
        options["reshard_after_forward"] = {"never": False, "always": True, "pairs": 2}[case["reshard"]]
    if case["mixed"]:
        options["mp_policy"] = fsdp.MixedPrecisionPolicy(torch.bfloat16, reduce_dtype=torch.float32)
    if case["offload"]:
        options["offload_policy"] = fsdp.CPUOffloadPolicy(pin_memory=False)
    if case["shard_dim"]:
        options["shard_placement_fn"] = lambda parameter: Shard(parameter.ndim - 1)
    if case["units"] != "root":
        for unit in units_of(case, stage):
            fsdp.fully_shard(unit, mesh=mesh, **options)
    fsdp.fully_shard(stage, mesh=mesh, **options)
    if case["prefetch"]:
        layers = list(stage.layers.values())
        for earlier, later in zip(layers, layers[1:]):
            earlier.set_modules_to_forward_prefetch([later])
            later.set_modules_to_backward_prefetch([earlier])
    if case["reduce_unused"]:
        require("fsdp.FSDPModule.set_reduce_scatter_unused_params")
        stage.set_reduce_scatter_unused_params(True)
    if case["divide"] != "mean":
        require("fsdp.FSDPModule.set_force_sum_reduction_for_comms")
        for module in stage.modules():
            if "factor" in case["divide"] and isinstance(module, fsdp.FSDPModule):
                module.set_gradient_divide_factor(case["divide_factor"])
            if "sum" in case["divide"] and isinstance(module, fsdp.FSDPModule):
                module.set_force_sum_reduction_for_comms(True)
    return stage


def with_fsdp1(case: Case, stage: Any, mesh: Any, device: torch.device) -> nn.Module:
    options: dict[str, Any] = {}
    if case["replicas"]:
        name = "_HYBRID_SHARD_ZERO2" if case["reshard"] == "never" else "HYBRID_SHARD"
        options["sharding_strategy"] = getattr(fsdp.ShardingStrategy, name)
    elif case["reshard"] == "never":
        options["sharding_strategy"] = fsdp.ShardingStrategy.SHARD_GRAD_OP
    if case["units"] != "root":
        options["auto_wrap_policy"] = ModuleWrapPolicy(set(map(type, units_of(case, stage))))
    if case["mixed"]:
        options["mixed_precision"] = fsdp.MixedPrecision(torch.bfloat16, reduce_dtype=torch.float32)
    if case["offload"]:
        options["cpu_offload"] = fsdp.CPUOffload(offload_params=True)
    if case["prefetch"]:
        options["forward_prefetch"] = True
        options["backward_prefetch"] = fsdp.BackwardPrefetch.BACKWARD_POST
    if case["orig_params"]:
        options["use_orig_params"] = True
    return fsdp.FullyShardedDataParallel(stage, device_id=device, device_mesh=mesh, **options)


def parallel_stage(case: Case, index: int, numbers: torch.Tensor, mesh: Any) -> nn.Module:
    stage = filled_stage(case, index, numbers)
    if case["style"]:
        split_tensors(case, stage, mesh["tp"])
    tie(case, stage)
    if case["recompute"]:
        for layer in stage.layers.values():
            layer.forward = functools.partial(checkpoint, layer.forward, use_reentrant=False)
    if case["compile"]:
        for layer in stage.layers.values():
            layer.compile(backend=case["compile"])
    if not case["wrapper"]:
        return stage
    data_mesh = mesh["replicate", "dp"] if case["replicas"] else mesh["dp"]
    if case["wrapper"] == "fully_shard":
        return with_fully_shard(case, stage, data_mesh)
    if case["wrapper"] == "fsdp1":
        return with_fsdp1(case, stage, data_mesh, numbers.device)
    return with_ddp(case, stage, data_mesh)
