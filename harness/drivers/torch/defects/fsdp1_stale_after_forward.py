"""FSDP1 computes with the old weights if a forward came between the backward and the update.

Exits with 1 if the build has the defect, and then prints:
    got 1.0
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(layer(), device_id=CPU)
    optimizer = torch.optim.SGD(model.parameters(), lr=1)
    x = torch.ones(1, 1)
    model(x).sum().backward()
    with torch.no_grad():
        model(x)
    optimizer.step()
    got = model(x).item()
    dist.barrier()
    assert got == 0, f"got {got}, expected 0"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
