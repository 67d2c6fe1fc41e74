"""`fully_shard`, FSDP1 and their options, for the `train` suite."""

from __future__ import annotations

import functools
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import fsdp
from torch.distributed.fsdp import wrap
from torch.distributed.tensor import Shard

from rankdiff_program import Case, require

from ._train_experts import spread_experts
from ._train_model import filled_stage


class OwnCollective:
    def __init__(self, function: Any) -> None:
        self.function = function

    def allocate(self, size: Any, **options: Any) -> torch.Tensor:
        return torch.full(size, 7, **options)

    def __call__(self, output_tensor: torch.Tensor, input_tensor: torch.Tensor, **options: Any) -> Any:
        return self.function(output_tensor, input_tensor, **options)


def units_of(case: Case, stage: Any) -> list[Any]:
    if case["units"] == "leaves":
        return [module for module in stage.modules() if list(module.parameters(recurse=False))]
    return [list(stage.layers.values())] if case["units"] == "group" else list(stage.layers.values())


def ignored_parameter(stage: Any) -> nn.Parameter:
    return stage.layers["0"].up.weight


def set_options(case: Case, module: Any) -> None:
    if case["divide"] != "mean":
        require("fsdp.FSDPModule.set_force_sum_reduction_for_comms")
    if "factor" in case["divide"]:
        module.set_gradient_divide_factor(case["divide_factor"])
    if "sum" in case["divide"]:
        module.set_force_sum_reduction_for_comms(True)
    if case["hook"]:
        require("fsdp.FSDPModule.set_all_reduce_hook")
        module.set_all_reduce_hook(lambda reduced: reduced.mul_(2))
    if case["option"] == "own_collectives":
        require("fsdp.FSDPModule.set_custom_all_gather")
        module.set_custom_all_gather(OwnCollective(dist.all_gather_into_tensor))
        module.set_custom_reduce_scatter(OwnCollective(dist.reduce_scatter_tensor))
    if case["option"] == "input_buffers":
        require("fsdp.FSDPModule.set_reduce_scatter_max_input_buffers")
        module.set_reduce_scatter_max_input_buffers(2, recurse=False)


def with_fully_shard(case: Case, stage: Any, mesh: Any, is_turned: bool) -> nn.Module:
    options: dict[str, Any] = {} if case["option"] == "no_mesh" else {"mesh": mesh}
    if case["reshard"] != "default":
        options["reshard_after_forward"] = {"never": False, "always": True, "pairs": 2}[case["reshard"]]
    if case["mixed"]:
        options["mp_policy"] = fsdp.MixedPrecisionPolicy(torch.bfloat16, reduce_dtype=torch.float32)
    if case["offload"]:
        options["offload_policy"] = fsdp.CPUOffloadPolicy(pin_memory=False)
    if bool(case["shard_dim"]) != is_turned:
        options["shard_placement_fn"] = lambda parameter: Shard(parameter.ndim - 1)
    if case["model"] == "experts" or case["option"] == "ignored":
        require("fsdp.fully_shard", "ignored_params")
        options["ignored_params"] = (
            spread_experts(case, stage, mesh) if case["model"] == "experts" else {ignored_parameter(stage)}
        )
    if case["units"] != "root":
        for unit in units_of(case, stage):
            fsdp.fully_shard(unit, **options)
    fsdp.fully_shard(stage, **options)
    if case["prefetch"]:
        layers = list(stage.layers.values())
        for earlier, later in zip(layers, layers[1:]):
            earlier.set_modules_to_forward_prefetch([later])
            later.set_modules_to_backward_prefetch([earlier])
    if case["reduce_unused"]:
        require("fsdp.FSDPModule.set_reduce_scatter_unused_params")
        stage.set_reduce_scatter_unused_params(True)
    if case["between"] == "method":
        fsdp.register_fsdp_forward_method(stage, "generate")
    if case["option"] == "separate_group":
        require("fsdp.FSDPModule.set_separate_reduce_scatter_group")
        stage.set_separate_reduce_scatter_group()
    if case["option"] == "no_unshard":
        stage.embedding.set_unshard_in_backward(False)
    for module in stage.modules():
        if isinstance(module, fsdp.FSDPModule):
            set_options(case, module)
    return stage


def wrap_policy(case: Case, stage: Any) -> Any:
    units = units_of(case, stage)
    if case["reshard"] == "some":
        replicated = {"sharding_strategy": fsdp.ShardingStrategy.NO_SHARD}
        return wrap.CustomPolicy(lambda module: replicated if module is units[0] else module in units)
    if case["option"] == "size_policy":
        return functools.partial(wrap.size_based_auto_wrap_policy, min_num_params=case["width"] ** 2)
    if case["option"] == "lambda_policy":
        return functools.partial(wrap.lambda_auto_wrap_policy, lambda_fn=lambda module: module in units)
    return wrap.ModuleWrapPolicy(set(map(type, units)))


def materialiser(case: Case, stage: nn.Module, numbers: torch.Tensor) -> Any:
    modules = [module for module in stage.modules() if not hasattr(module, "checkpoint_fn")]
    sources = dict(zip(modules, filled_stage(case, 0, numbers).modules()))

    def materialise(module: nn.Module) -> None:
        module.to_empty(device=numbers.device, recurse=False)
        for name, tensor in [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)]:
            tensor.data.copy_(getattr(sources[module], name))

    return materialise


def with_fsdp1(case: Case, stage: Any, mesh: Any, numbers: torch.Tensor) -> nn.Module:
    options: dict[str, Any] = {}
    if case["option"] == "no_mesh":
        options["process_group"] = tuple(mesh.get_all_groups()[::-1]) if case["replicas"] else None
    else:
        options["device_mesh"] = mesh
    if case["replicas"]:
        name = "_HYBRID_SHARD_ZERO2" if case["reshard"] == "never" else "HYBRID_SHARD"
        options["sharding_strategy"] = getattr(fsdp.ShardingStrategy, name)
    elif case["reshard"] == "never":
        options["sharding_strategy"] = fsdp.ShardingStrategy.SHARD_GRAD_OP
    elif case["reshard"] == "unsharded":
        options["sharding_strategy"] = fsdp.ShardingStrategy.NO_SHARD
    if case["units"] != "root":
        options["auto_wrap_policy"] = wrap_policy(case, stage)
    if case["mixed"]:
        options["mixed_precision"] = fsdp.MixedPrecision(torch.bfloat16, reduce_dtype=torch.float32)
    if case["offload"]:
        options["cpu_offload"] = fsdp.CPUOffload(offload_params=True)
    if case["prefetch"]:
        options["forward_prefetch"] = True
        options["backward_prefetch"] = fsdp.BackwardPrefetch.BACKWARD_POST
    if case["option"] == "no_overlap":
        options["limit_all_gathers"] = False
        options["backward_prefetch"] = None
    if case["option"] == "ignored":
        options["ignored_states"] = [ignored_parameter(stage)]
    if case["orig_params"]:
        options["use_orig_params"] = True
    if case["init"] == "per_rank":
        options["sync_module_states"] = True
    if case["init"] == "meta":
        options["param_init_fn"] = materialiser(case, stage, numbers)
    model = fsdp.FullyShardedDataParallel(stage, device_id=numbers.device, **options)
    if case["hook"]:
        from torch.distributed.algorithms._comm_hooks import default_hooks as hooks

        hook = hooks.allreduce_hook if case["reshard"] == "unsharded" else hooks.reduce_scatter_hook
        model.register_comm_hook(hooks.DefaultState(mesh.get_group()), hook)
    return model
