"""How the `train` suite spreads its model over the ranks."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, set_model_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.utils import checkpoint

from rankdiff_program import Case, set_up

from ._train_ddp import with_ddp
from ._train_fsdp import with_fsdp1, with_fully_shard
from ._train_model import filled_stage, tie
from ._train_tensor import split_tensors

Models = dict[int, Any]  # by stage


@set_up
def make_mesh(device_type: str, pp: int, dp: int, replicas: int | None, tp: int) -> Any:
    if replicas:
        names = ("pp", "replicate", "dp", "tp")
        return init_device_mesh(device_type, (pp, replicas, dp // replicas, tp), mesh_dim_names=names)
    return init_device_mesh(device_type, (pp, dp, tp), mesh_dim_names=("pp", "dp", "tp"))


def inner(case: Case, model: Any) -> Any:
    return model.module if case["wrapper"] in ("ddp", "zero", "fsdp1") else model


def recomputed(case: Case, module: nn.Module) -> nn.Module:
    if case["recompute"] == "wrapper":
        from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

        return checkpoint_wrapper(module)
    options: dict[str, Any] = {"use_reentrant": case["recompute"] == "reentrant"}
    if case["recompute"] == "selective":
        kept = [torch.ops.aten.addmm.default]
        options["context_fn"] = functools.partial(checkpoint.create_selective_checkpoint_contexts, kept)
    module.forward = functools.partial(checkpoint.checkpoint, module.forward, **options)
    return module


def first_values(case: Case, numbers: torch.Tensor, mesh: Any) -> torch.Tensor:
    """Under init=per_rank, only the first rank of the group that must agree starts with the right ones."""
    if case["init"] != "per_rank":
        return numbers
    return numbers * (1 + (mesh["tp"].get_local_rank() if case["style"] else mesh.get_rank() % case["dp"]))


def parallel_stage(case: Case, index: int, numbers: torch.Tensor, mesh: Any, is_resumed: bool) -> nn.Module:
    is_turned = is_resumed and case["resume"] == "resharded"
    stage = filled_stage(case, index, first_values(case, numbers, mesh))
    if case["init"] == "meta":
        stage.to("meta")
    if case["style"]:
        split_tensors(case, stage, mesh["tp"], is_turned)
    tie(case, stage)
    if case["recompute"]:
        for name, layer in stage.layers.items():
            if case["region"] == "down":
                layer.down = recomputed(case, layer.down)
            else:
                stage.layers[name] = recomputed(case, layer)
    if case["compile"]:
        for layer in stage.layers.values():
            layer.compile(backend=case["compile"])
    is_hybrid = bool(case["replicas"]) != (is_resumed and case["resume"] == "remeshed")
    data_mesh = mesh["replicate", "dp"] if is_hybrid else mesh["dp"]
    if case["wrapper"] == "fsdp1":
        return with_fsdp1(case, stage, data_mesh, numbers)
    if case["wrapper"] in ("ddp", "zero"):
        return with_ddp(case, stage, data_mesh)
    if case["wrapper"]:
        with_fully_shard(case, stage, data_mesh, is_turned and not case["style"])
    if case["init"] == "meta":
        stage.to_empty(device=numbers.device)
        whole = filled_stage(case, index, numbers).state_dict()
        set_model_state_dict(stage, whole, options=StateDictOptions(full_state_dict=True))
    return stage
