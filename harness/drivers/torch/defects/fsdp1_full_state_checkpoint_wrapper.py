"""FSDP1 cannot load its own full state dict if a unit has a checkpoint_wrapper inside.

Exits with 1 if the build has the defect, and then prints:
    in loading state_dict for FullyShardedDataParallel
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    set_model_state_dict,
)
from torch.distributed.fsdp import FullyShardedDataParallel

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = FullyShardedDataParallel(nn.Sequential(checkpoint_wrapper(nn.Linear(1, 1))), device_id=CPU)
    options = StateDictOptions(full_state_dict=True)
    set_model_state_dict(model, get_model_state_dict(model, options=options), options=options)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
