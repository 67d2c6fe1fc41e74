"""FSDP1 recomputes a checkpointed layer with its shards if that result reaches the loss without being
returned.

Exits with 1 if the build has the defect, and then prints:
    mat2 must be a matrix
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.utils.checkpoint import checkpoint

CPU = torch.device("cpu")


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.block = nn.Sequential(nn.Linear(2, 2), nn.Tanh())

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.block(x)
        self.kept = checkpoint(self.block, y, use_reentrant=False)
        return y


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(Model(), device_id=CPU, use_orig_params=True)
    (model(torch.ones(1, 2)).sum() + model.module.kept.sum()).backward()
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
