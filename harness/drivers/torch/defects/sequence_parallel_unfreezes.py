"""SequenceParallel makes a frozen parameter trainable.

Exits with 1 if the build has the defect, and then prints:
    got True
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import SequenceParallel, parallelize_module


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    norm = parallelize_module(nn.LayerNorm(1).requires_grad_(False), mesh, SequenceParallel())
    got = norm.weight.requires_grad
    assert not got, f"got {got}, expected False"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
