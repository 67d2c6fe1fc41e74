"""The `fsdp` suite: one training step of a two-layer perceptron under FSDP, and its checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from rankdiff_program import Case, Results, require, set_up

from ._checkpoints import transfer
from ._dtypes import dtype
from ._meshes import first_ranks

Tensors = list[torch.Tensor]

# FSDP1's strategy, by the number of mesh dimensions and by whether it reshards after the forward.
STRATEGIES = {
    (1, 1): "FULL_SHARD",
    (1, 0): "SHARD_GRAD_OP",
    (2, 1): "HYBRID_SHARD",
    (2, 0): "_HYBRID_SHARD_ZERO2",
}


@set_up
def make_mesh(device_type: str, shape: tuple[int, ...]) -> Any:
    from torch.distributed.device_mesh import init_device_mesh

    options = {"mesh_dim_names": ("replicate", "shard")} if len(shape) == 2 else {}
    return init_device_mesh(device_type, shape, **options)


def precision(case: Case) -> dict[str, torch.dtype]:
    return {key: dtype(case[key]) for key in ("param_dtype", "reduce_dtype") if case[key]}


def shard(case: Case, module: torch.nn.Module, mesh: Any, device: torch.device) -> torch.nn.Module:
    options: dict[str, Any] = {}
    is_mixed = case["param_dtype"] or case["reduce_dtype"]
    if case["wrapper"] == "fully_shard":
        from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

        if is_mixed:
            options["mp_policy"] = MixedPrecisionPolicy(**precision(case))
        return fully_shard(module, mesh=mesh, reshard_after_forward=bool(case["reshard"]), **options)
    from torch.distributed.fsdp import FullyShardedDataParallel as FSDP
    from torch.distributed.fsdp import MixedPrecision, ShardingStrategy

    require("FSDP", "device_mesh")
    if case["orig_params"]:
        options["use_orig_params"] = True
    if is_mixed:
        options["mixed_precision"] = MixedPrecision(**precision(case))
    if len(case["mesh"]) == 2 and mesh.ndim == 2:
        strategy = getattr(ShardingStrategy, STRATEGIES[2, case["reshard"]])
    else:
        strategy = getattr(ShardingStrategy, STRATEGIES[1, case["reshard"]])
    return FSDP(module, device_id=device, device_mesh=mesh, sharding_strategy=strategy, **options)


def sharded_model(
    case: Case, mesh: Any, device: torch.device, tensors: Iterable[torch.Tensor]
) -> torch.nn.Module:
    widths = case["shape"]
    first, second = torch.nn.Linear(widths[0], widths[1]), torch.nn.Linear(widths[1], widths[2])
    first.weight, first.bias, second.weight, second.bias = (torch.nn.Parameter(t.clone()) for t in tensors)
    if case["units"] == "layers":
        first = shard(case, first, mesh, device)
        second = shard(case, second, mesh, device)
    return shard(case, torch.nn.Sequential(first, torch.nn.ReLU(), second), mesh, device)


def parameters_of(case: Case, model: torch.nn.Module) -> Tensors:
    if case["wrapper"] == "fully_shard":
        return [p.detach().clone() for p in model.parameters()]
    with model.summon_full_params(model):
        return [p.detach().clone() for p in model.parameters()]


def transfer_model(call: Callable[..., Any], model: torch.nn.Module, path: str, group: Any = None) -> Any:
    from torch.distributed.checkpoint.state_dict import get_model_state_dict

    return transfer(call, get_model_state_dict(model), path, group)


def restored(
    case: Case, mesh: Any, device: torch.device, initial: Tensors, path: str, group: Any = None
) -> torch.nn.Module:
    """The checkpoint goes into a model of zeros, so that whatever it leaves out shows."""
    import torch.distributed.checkpoint as dcp
    from torch.distributed.checkpoint.state_dict import set_model_state_dict

    model = sharded_model(case, mesh, device, map(torch.zeros_like, initial))
    set_model_state_dict(model, transfer_model(dcp.load, model, path, group))
    return model


def run(
    case: Case,
    rank: int,
    device: torch.device,
    shared_folder: str,
    initial: Tensors,
    inputs: Tensors,
    incoming: Tensors,
) -> Results:
    mesh = make_mesh(device.type, tuple(case["mesh"]))
    if case["checkpoint"] == "resized":
        other_mesh = first_ranks(device.type, case["other_world"])
    if case["checkpoint"]:
        import torch.distributed.checkpoint as dcp

        require("dcp.save", "checkpoint_id")
    model = sharded_model(case, mesh, device, initial)
    optimizer = torch.optim.SGD(model.parameters(), lr=case["learning_rate"])
    outputs = []
    for batch in range(case["batches"]):
        if case["sync"] == "last" and case["wrapper"] == "fully_shard":
            model.set_requires_gradient_sync(batch == case["batches"] - 1)
        if case["sync"] == "last" and case["wrapper"] == "fsdp1" and batch < case["batches"] - 1:
            with model.no_sync():
                outputs.append(model(inputs[batch]))
                outputs[batch].backward(incoming[batch])
        else:
            outputs.append(model(inputs[batch]))
            outputs[batch].backward(incoming[batch])
    optimizer.step()
    if case["orig_params"]:
        with model.summon_full_params(model, with_grads=True):
            grads = [p.grad.clone() for p in model.parameters()]
    else:
        grads = [p.grad.clone() for p in model.parameters()]
    updated = parameters_of(case, model)

    if case["checkpoint"] == "builds":
        is_saved = Path(shared_folder, ".metadata").exists()
        dist.barrier()
        if not is_saved:
            transfer_model(dcp.save, model, shared_folder)
        loaded = parameters_of(case, restored(case, mesh, device, initial, shared_folder))
    elif case["checkpoint"] == "resized":
        transfer_model(dcp.save, model, f"{shared_folder}/all")
        if rank < case["other_world"]:
            smaller = restored(
                case, other_mesh, device, initial, f"{shared_folder}/all", other_mesh.get_group()
            )
            if case["wrapper"] == "fully_shard":
                resized = [p.full_tensor() for p in parameters_of(case, smaller)]
            else:
                resized = parameters_of(case, smaller)
            transfer_model(dcp.save, smaller, f"{shared_folder}/fewer", other_mesh.get_group())
        dist.barrier()
        loaded = parameters_of(case, restored(case, mesh, device, initial, f"{shared_folder}/fewer"))
    return locals()
