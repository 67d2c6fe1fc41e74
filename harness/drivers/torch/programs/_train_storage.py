"""The ways in which the `train` suite writes a state to files and reads it back."""

from __future__ import annotations

import functools
import os
from typing import Any

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint import format_utils

from rankdiff_program import Case, require, set_up
from rankdiff_torchrun import own_address

from ._checkpoints import transfer


@set_up
def cpu_group() -> Any:
    return dist.new_group(backend="gloo")


def start_writing(case: Case, state: Any, folder: str) -> Any:
    """Returns a future."""
    options: dict[str, Any] = {}
    if case["store"] == "cached":
        options["storage_writer"] = dcp.FileSystemWriter(folder, cache_staged_state_dict=True)
    if case["store"] == "stager":
        from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions

        options["async_stager"] = DefaultStager(StagingOptions(False, True, False, False))
    if case["store"] == "process":
        from torch.distributed.checkpoint.state_dict_saver import AsyncCheckpointerType

        os.environ["MASTER_ADDR"] = own_address()  # only the first rank reads it
        options["async_checkpointer_type"] = AsyncCheckpointerType.PROCESS
    return dcp.async_save(state, checkpoint_id=folder, process_group=cpu_group(), **options)


def path_of(case: Case, folder: str) -> str:
    return f"file://{folder}" if case["store"] == "fsspec" else folder


def as_piece(whole: Any) -> Any:
    """This rank's rows as a plain tensor, with the fields of a CheckpointableTensor."""
    piece, zeros = whole.to_local().clone(), (0,) * whole.ndim
    first = min(dist.get_rank() * -(-len(whole) // dist.get_world_size()), len(whole))
    piece.global_shape, piece.global_offsets = tuple(whole.shape), ((first, *zeros[1:]),)
    piece.local_sizes, piece.local_offsets = (tuple(piece.shape),), (zeros,)
    return piece


def write(case: Case, state: Any, folder: str) -> None:
    options: dict[str, Any] = {}
    if case["store"] == "threads":
        options["storage_writer"] = dcp.FileSystemWriter(folder, single_file_per_rank=False, thread_count=2)
    if case["store"] == "lowest_rank":
        options["planner"] = dcp.DefaultSavePlanner(dedup_save_to_lowest_rank=True)
    if case["store"] == "cached":
        require("dcp.DefaultSavePlanner", "enable_plan_caching")
        options["planner"] = dcp.DefaultSavePlanner(enable_plan_caching=True)
        transfer(functools.partial(dcp.save, **options), state, f"{folder}/earlier")
    if case["store"] in ("overwritten", "fsspec"):
        transfer(dcp.save, {"earlier": torch.zeros(64)}, path_of(case, folder))
    if case["store"] == "pieces":
        require("dcp.CheckpointableTensor")
        state = {name: as_piece(whole) for name, whole in state.items()}
    if case["store"] == "rank_local":
        require("dcp.save", "use_collectives")
        options["use_collectives"] = False
    if case["store"] in ("safetensors", "consolidated"):
        require("dcp.HuggingFaceStorageWriter", "enable_consolidation")
        import safetensors.torch  # noqa: F401  # so that every rank misses it alike

        options["storage_writer"] = dcp.HuggingFaceStorageWriter(
            folder, save_distributed=True, enable_consolidation=case["store"] == "consolidated"
        )
        dcp.save(state, **options)
    elif case["store"] == "deprecated":
        dcp.save_state_dict(state, dcp.FileSystemWriter(folder))
    else:
        transfer(functools.partial(dcp.save, **options), state, path_of(case, folder))
    if case["store"] in ("converted", "torch_file") and dist.get_rank() == 0:
        format_utils.dcp_to_torch_save(folder, f"{folder}/whole.pt")
        if case["store"] == "converted":
            format_utils.torch_save_to_dcp(f"{folder}/whole.pt", f"{folder}/again")
    if case["store"] in ("converted", "torch_file", "rank_local"):
        dist.barrier()


def read(case: Case, state: Any, folder: str) -> Any:
    if case["store"] == "deprecated":
        dcp.load_state_dict(state, dcp.FileSystemReader(folder))
        return state
    options: dict[str, Any] = {}
    if case["store"] == "safetensors":
        require("dcp.HuggingFaceStorageReader", "thread_count")
        options["storage_reader"] = dcp.HuggingFaceStorageReader(folder, thread_count=2)
    if case["store"] == "consolidated":
        options["storage_reader"] = dcp.HuggingFaceStorageReader(folder)
    if case["store"] == "torch_file":
        options["storage_reader"] = format_utils.BroadcastingTorchSaveReader()
        options["planner"] = format_utils.DynamicMetaLoadPlanner()
    if case["store"] == "partial":
        options["planner"] = dcp.DefaultLoadPlanner(allow_partial_load=True)
        state["added since"] = 0
    below = {"converted": "/again", "torch_file": "/whole.pt"}.get(case["store"], "")
    return transfer(functools.partial(dcp.load, **options), state, path_of(case, folder) + below)
