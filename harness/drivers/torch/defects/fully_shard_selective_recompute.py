"""Selective activation checkpointing fails on a region that has units of fully_shard inside.

Exits with 1 if the build has the defect, and then prints:
    encountered during backward but not found in storage
"""

import functools
import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        contexts = functools.partial(create_selective_checkpoint_contexts, [torch.ops.aten.addmm.default])
        return checkpoint(lambda x: self.linear(x).tanh(), x, use_reentrant=False, context_fn=contexts)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    model = Model()
    fully_shard(model.linear, mesh=mesh)
    fully_shard(model, mesh=mesh)
    model(torch.ones(1, 1)).sum().backward()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
