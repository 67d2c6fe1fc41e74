"""Saves and loads the state of the models and optimizers of the `train` suite."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint import state_dict as states
from torch.distributed.fsdp import FullyShardedDataParallel as FSDP
from torch.distributed.fsdp import StateDictType

from rankdiff_program import Case

from ._checkpoints import transfer
from ._train_parallel import Models
from ._train_storage import read, start_writing, write


def options_of(case: Case, is_saved: bool) -> Any:
    if case["checkpoint"] == "broadcast" and is_saved:
        return states.StateDictOptions(full_state_dict=True, cpu_offload=True)
    if case["checkpoint"] == "broadcast":
        return states.StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
    if case["checkpoint"] == "flattened":
        return states.StateDictOptions(flatten_optimizer_state_dict=True)
    if case["checkpoint"] == "trainable":
        return states.StateDictOptions(ignore_frozen_params=True, strict=False)
    return states.StateDictOptions(full_state_dict=case["checkpoint"] == "full")


def own_state(case: Case, model: Any, optimizer: Any) -> Any:
    """Through the calls that came before torch.distributed.checkpoint.state_dict."""
    if case["wrapper"] == "zero":
        for rank in range(case["dp"]):
            optimizer.consolidate_state_dict(rank)
            if rank == optimizer.rank:
                history = optimizer.state_dict()
        return model.state_dict(), history
    if case["wrapper"] != "fsdp1":
        return model.state_dict(), optimizer.state_dict()
    if case["store"] == "scattered":
        return model.state_dict(), FSDP.full_optim_state_dict(model, optimizer)
    if case["store"] == "sharded_tensors":
        FSDP.set_state_dict_type(model, StateDictType.SHARDED_STATE_DICT)
    return model.state_dict(), FSDP.optim_state_dict(model, optimizer)


def set_own_state(case: Case, model: Any, optimizer: Any, weights: Any, history: Any) -> None:
    model.load_state_dict(weights)
    if case["store"] == "scattered":
        history = FSDP.scatter_full_optim_state_dict(history or None, model, optim=optimizer)
    elif case["wrapper"] == "fsdp1":
        history = FSDP.optim_state_dict_to_load(model, optimizer, history)
    optimizer.load_state_dict(history)


def state_of(case: Case, models: Models, optimizers: Models, is_saved: bool) -> Any:
    options = options_of(case, is_saved)
    if case["saves"] == "model":
        return states.get_model_state_dict(models[0], options=options)
    state = {}
    for index, model in models.items():
        if case["checkpoint"] == "plain":
            pair = own_state(case, model, optimizers[index])
        elif case["saves"] == "apart":
            pair = (
                states.get_model_state_dict(model, options=options),
                states.get_optimizer_state_dict(model, optimizers[index], options=options),
            )
        else:
            pair = states.get_state_dict(model, optimizers[index], options=options)
        state[f"model {index}"], state[f"optimizer {index}"] = pair
    return state


def set_state(case: Case, models: Models, optimizers: Models, state: Any) -> None:
    options = options_of(case, False)
    for index, model in models.items():
        weights = state if case["saves"] == "model" else state[f"model {index}"]
        history = None if case["saves"] == "model" else state[f"optimizer {index}"]
        if case["checkpoint"] == "plain":
            set_own_state(case, model, optimizers[index], weights, history)
        elif case["saves"] == "both":
            states.set_state_dict(
                model, optimizers[index], model_state_dict=weights, optim_state_dict=history, options=options
            )
        else:
            states.set_model_state_dict(model, weights, options=options)
            if case["saves"] == "apart":
                states.set_optimizer_state_dict(model, optimizers[index], history, options=options)


def as_stateful(case: Case, models: Models, optimizers: Models) -> dict[str, Any]:
    class Training:
        def state_dict(self) -> Any:
            return state_of(case, models, optimizers, False)

        def load_state_dict(self, state: Any) -> None:
            set_state(case, models, optimizers, state)

    return {"training": Training()}


def save(case: Case, models: Models, optimizers: Models, folder: str) -> Any:
    """Returns what `load` needs beside the folder: a state, or a future."""
    if case["resume"] == "upgraded" and Path(folder, ".metadata").exists():  # from the build before
        return None
    if case["store"] == "stateful":
        state = as_stateful(case, models, optimizers)
    else:
        state = state_of(case, models, optimizers, True)
    if case["checkpoint"] == "async":
        return start_writing(case, state, folder)
    if case["checkpoint"] in ("plain", "full", "broadcast") and case["store"] != "sharded_tensors":
        return copy.deepcopy(state)
    write(case, state, folder)
    return None


def load(case: Case, models: Models, optimizers: Models, saved: Any, folder: str) -> None:
    if case["checkpoint"] == "async":
        transfer(lambda *_, **__: saved.result(), None, folder)
    if case["store"] == "stateful":
        read(case, as_stateful(case, models, optimizers), folder)
    elif case["store"] == "sharded_tensors":
        FSDP.set_state_dict_type(models[0], StateDictType.SHARDED_STATE_DICT)
        state = read(case, {"model 0": models[0].state_dict()}, folder)
        reader = dcp.FileSystemReader(folder)
        state.update(dcp.load_sharded_optimizer_state_dict(state["model 0"], "optimizer 0", reader))
        set_state(case, models, optimizers, state)
    elif case["checkpoint"] in ("plain", "full", "broadcast"):
        set_state(case, models, optimizers, saved)
    else:
        set_state(case, models, optimizers, read(case, state_of(case, models, optimizers, False), folder))
