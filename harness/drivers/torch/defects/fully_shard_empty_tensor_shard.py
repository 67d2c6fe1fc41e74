"""fully_shard fails on a weight of which tensor parallelism leaves a rank nothing.

Exits with 1 if the build has the defect, and then prints:
    expected (1, 0)
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import RowwiseParallel, parallelize_module


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (1, 2), mesh_dim_names=("dp", "tp"))
    model = parallelize_module(layer(), mesh["tp"], RowwiseParallel(input_layouts=Replicate()))
    fully_shard(model, mesh=mesh["dp"])
    got = tuple(model.weight.to_local().shape) if rank == 1 else (1, 0)
    dist.barrier()
    assert got == (1, 0), f"got {got}, expected (1, 0)"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
