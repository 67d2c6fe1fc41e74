"""fully_shard adds up the gradients of different parameters if the ranks use different ones.

Exits with 1 if the build has the defect, and then prints:
    got 11.0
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


class Experts(nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, chosen: int) -> torch.Tensor:
        return self[chosen](x)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    model = fully_shard(Experts([layer(), layer()]), mesh=mesh)
    model(torch.tensor([[2.0, 20.0][rank]]), rank).sum().backward()
    got = model[0].weight.grad.to_local().item() if rank == 0 else 1  # rank 0 holds the whole weight
    dist.barrier()
    assert got == 1, f"got {got}, expected 1"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
