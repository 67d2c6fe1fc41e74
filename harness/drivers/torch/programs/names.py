"""The `names` suite: what a tree of wrapped modules lists, and under which names."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case, Results, require

from ._meshes import first_ranks

Tensors = list[torch.Tensor]


def uses(case: Case, wrapper: str) -> bool:
    return wrapper in f"{case['wrapper']},{case['inner']}".split(",")


def wrapped(
    case: Case, wrapper: str, module: torch.nn.Module, device: torch.device, mesh: Any
) -> torch.nn.Module:
    if wrapper == "fsdp1":
        from torch.distributed.fsdp import FullyShardedDataParallel as FSDP

        options = {"use_orig_params": True} if case["orig_params"] else {}
        if case["orig_params"]:
            require("FSDP", "use_orig_params")
        return FSDP(module, device_id=device, **options)
    if wrapper == "fully_shard":
        from torch.distributed.fsdp import fully_shard

        fully_shard(module, mesh=mesh)
        return module
    if wrapper == "ddp":
        return torch.nn.parallel.DistributedDataParallel(module)
    if wrapper == "checkpoint":
        from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

        return checkpoint_wrapper(module)
    return torch.compile(module, backend="eager")


def build(
    case: Case, tree: Any, inputs: Tensors, parameters: Tensors, device: torch.device, mesh: Any
) -> torch.nn.Module:
    module = torch.nn.Identity()
    for name, index in tree["parameters"]:
        setattr(module, name, parameters[index])
    for name, index, persistent in tree["buffers"]:
        module.register_buffer(name, inputs[index].clone(), persistent=persistent)
    for name, subtree in tree["children"]:
        child = build(case, subtree, inputs, parameters, device, mesh)
        module.add_module(name, child)
    for wrapper in tree["wrappers"]:
        module = wrapped(case, wrapper, module, device, mesh)
    return module


def listing(case: Case, model: torch.nn.Module) -> Any:
    if case["api"] == "get_model_state_dict":
        from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

        if uses(case, "fsdp1"):
            return get_model_state_dict(model, options=StateDictOptions(full_state_dict=True)).items()
        return get_model_state_dict(model).items()
    return model.state_dict().items() if case["api"] == "state_dict" else getattr(model, case["api"])()


def copies(case: Case, model: torch.nn.Module) -> list[tuple[str, torch.Tensor]]:
    return [(name, value.detach().clone()) for name, value in listing(case, model)]


def run(case: Case, world: int, device: torch.device, inputs: Tensors) -> Results:
    mesh = first_ranks(device.type, world) if uses(case, "fully_shard") else None
    parameters = [torch.nn.Parameter(tensor.clone()) for tensor in inputs]
    model = build(case, case["tree"], inputs, parameters, device, mesh)
    if case["context"]:
        from torch.distributed.fsdp import FullyShardedDataParallel as FSDP

        with FSDP.summon_full_params(model):
            listed = copies(case, model)
    else:
        listed = copies(case, model)
    if case["sorts_names"]:
        listed.sort()
    names = [name for name, _ in listed]
    if case["orig_params"] and case["api"] == "named_parameters" and not case["context"]:
        pieces: list[Any] = [None] * world  # each rank has a run of each wrapped parameter's elements
        dist.all_gather_object(pieces, [value.flatten().tolist() for _, value in listed])
        for i, name in enumerate(names):
            if "_fsdp_wrapped_module" in name.split("."):
                listed[i] = name, torch.tensor([x for of_rank in pieces for x in of_rank[i]])
    values = [value for _, value in listed]
    return locals()
