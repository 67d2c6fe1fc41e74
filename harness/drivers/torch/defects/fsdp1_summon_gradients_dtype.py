"""FSDP1's summon_full_params(with_grads=True) crashes if one rank has no gradient and the type is not
float32.

Exits with 1 if the build has the defect, and then prints:
    Received data size doesn't match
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
    model = nn.Sequential(layer(), layer().requires_grad_(False)).double()
    model = FullyShardedDataParallel(model, device_id=CPU, use_orig_params=True)
    model(torch.ones(1, 1).double()).sum().backward()
    with model.summon_full_params(model, writeback=False, with_grads=True):
        dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
