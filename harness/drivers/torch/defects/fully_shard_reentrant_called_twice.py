"""fully_shard loses a gradient if reentrant checkpointing recomputes one of its units twice in a backward.

Exits with 1 if the build has the defect, and then prints:
    expected 2
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.utils.checkpoint import checkpoint


def layer() -> nn.Module:
    """It multiplies by the identity."""
    linear = nn.Linear(2, 2, bias=False)
    nn.init.eye_(linear.weight)
    return linear


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.twice = layer(), layer()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.first(x)
        for _ in range(2):
            x = checkpoint(self.twice, x, use_reentrant=True)
        return x


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    model = Model()
    fully_shard(model.twice, mesh=mesh)
    fully_shard(model, mesh=mesh)
    weight = model.twice.weight
    model(torch.ones(1, 2)).sum().backward()
    got = weight.grad.full_tensor()[0, 0].item()
    try:
        nn.utils.clip_grad_norm_(model.parameters(), 8)
    finally:
        assert got == 2, f"got {got}, expected 2"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
