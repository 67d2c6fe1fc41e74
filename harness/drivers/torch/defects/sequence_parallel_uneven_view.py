"""A column-parallel layer fails on a sequence that the ranks do not divide.

Exits with 1 if the build has the defect, and then prints:
    view size is not compatible
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    model = parallelize_module(nn.Linear(2, 2), mesh, ColwiseParallel(input_layouts=Shard(1)))
    model(distribute_tensor(torch.ones(2, 3, 2), mesh, [Shard(1)])).tolist()
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
