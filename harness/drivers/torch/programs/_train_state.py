"""Reads, saves and loads the state of a model of the `train` suite."""

from __future__ import annotations

import copy
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_state_dict

from rankdiff_program import Case, set_up

from ._checkpoints import transfer

Observed = dict[str, torch.Tensor]

STATES = {"sgd": (), "momentum": ("momentum_buffer",), "adam": ("exp_avg", "exp_avg_sq")}


def note(observed: Observed, step: int, kind: str, tensors: dict[str, Any]) -> None:
    for name, tensor in tensors.items():
        if tensor is not None:
            observed[f"/step {step}/{kind}/{name}"] = tensor.detach().clone()


def note_state(case: Case, observed: Observed, step: int, parameters: dict[str, Any], state: Any) -> None:
    """FSDP1 keeps it flat, so there it shows only in the parameters."""
    if case["wrapper"] != "fsdp1":
        for kind in STATES[case["optimizer"]]:
            note(observed, step, kind, {name: state.get(p, {}).get(kind) for name, p in parameters.items()})


@set_up
def cpu_group() -> Any:
    return dist.new_group(backend="gloo")


def state_of(
    case: Case, models: dict[int, Any], optimizers: dict[int, Any], is_saved: bool
) -> dict[str, Any]:
    state = {}
    for index, model in models.items():
        if case["checkpoint"] == "plain":
            pair = copy.deepcopy((model.state_dict(), optimizers[index].state_dict()))
        else:
            pair = get_state_dict(model, optimizers[index], options=options_of(case, is_saved))
        state[f"model {index}"], state[f"optimizer {index}"] = pair
    return state


def options_of(case: Case, is_saved: bool) -> StateDictOptions:
    if case["checkpoint"] == "broadcast" and is_saved:
        return StateDictOptions(full_state_dict=True, cpu_offload=True)
    if case["checkpoint"] == "broadcast":
        return StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
    if case["checkpoint"] == "flattened":
        return StateDictOptions(flatten_optimizer_state_dict=True)
    return StateDictOptions(full_state_dict=True) if case["checkpoint"] == "full" else StateDictOptions()


def save(case: Case, models: dict[int, Any], optimizers: dict[int, Any], folder: str) -> dict[str, Any]:
    state = state_of(case, models, optimizers, True)
    if case["checkpoint"] == "async":
        transfer(
            lambda *args, **options: dcp.async_save(*args, **options).result(), state, folder, cpu_group()
        )
    elif case["checkpoint"] in ("sharded", "flattened"):
        transfer(dcp.save, state, folder)
    return state


def load(case: Case, models: dict[int, Any], optimizers: dict[int, Any], state: Any, folder: str) -> None:
    if case["checkpoint"] in ("sharded", "flattened", "async"):
        state = transfer(dcp.load, state_of(case, models, optimizers, False), folder)
    for index, model in models.items():
        if case["checkpoint"] == "plain":
            model.load_state_dict(state[f"model {index}"])
            optimizers[index].load_state_dict(state[f"optimizer {index}"])
        else:
            set_state_dict(
                model,
                optimizers[index],
                model_state_dict=state[f"model {index}"],
                optim_state_dict=state[f"optimizer {index}"],
                options=options_of(case, False),
            )
