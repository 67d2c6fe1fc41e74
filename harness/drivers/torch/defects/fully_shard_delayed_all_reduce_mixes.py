"""With set_requires_all_reduce(False), fully_shard adds up the gradients of different parameters if the
microbatches use different ones.

Exits with 1 if the build has the defect, and then prints:
    got [None, 22.0]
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
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1, 1), mesh_dim_names=("replicate", "shard"))
    model = fully_shard(Experts([layer(), layer()]), mesh=mesh)
    for chosen, x in enumerate((2.0, 20.0)):
        model.set_requires_all_reduce(chosen == 1)
        model(torch.tensor([x]), chosen).sum().backward()
    got = [p.grad if p.grad is None else p.grad.item() for p in model.parameters()]
    assert got == [2, 20], f"got {got}, expected [2, 20]"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
