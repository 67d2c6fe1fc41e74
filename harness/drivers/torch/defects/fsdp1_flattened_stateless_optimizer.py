"""FSDP1 cannot load a flattened state dict into an optimizer that has no state.

Exits with 1 if the build has the defect, and then prints:
    is empty. This should happen when
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_optimizer_state_dict,
    set_optimizer_state_dict,
)
from torch.distributed.fsdp import FullyShardedDataParallel

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = FullyShardedDataParallel(layer(), device_id=CPU)
    optimizer = torch.optim.SGD(model.parameters())
    options = StateDictOptions(flatten_optimizer_state_dict=True)
    set_optimizer_state_dict(
        model, optimizer, get_optimizer_state_dict(model, optimizer, options=options), options=options
    )


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
