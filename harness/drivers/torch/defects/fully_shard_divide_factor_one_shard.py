"""fully_shard divides twice by a divide factor if a replica has one rank.

Exits with 1 if the build has the defect, and then prints:
    got 0.015625
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    model = fully_shard(layer().double(), mesh=mesh)
    model.set_gradient_divide_factor(8)
    model(torch.ones(1, 1).double()).sum().backward()
    got = model.weight.grad.item()
    assert got == 0.125, f"got {got}, expected 0.125"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
