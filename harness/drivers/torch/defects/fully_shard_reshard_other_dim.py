"""fully_shard cannot reshard to fewer ranks what is sharded on dimension 1.

Exits with 1 if the build has the defect, and then prints:
    list index out of range
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (4,))
    model = nn.Linear(4, 4, bias=False)
    fully_shard(model, mesh=mesh, reshard_after_forward=2, shard_placement_fn=lambda _: Shard(1))
    model(torch.ones(1, 4)).sum().backward()
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 4, start_method="fork")
