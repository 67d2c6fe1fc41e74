"""DDP's static_graph never averages the gradients if the model returns a dataclass.

Exits with 1 if the build has the defect, and then prints:
    expected 2
"""

import dataclasses
import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


@dataclasses.dataclass
class Output:
    y: torch.Tensor


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1))

    def forward(self, x: torch.Tensor) -> Output:
        return Output(x * self.weight)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = DistributedDataParallel(Model(), static_graph=True)
    model(torch.full((1,), [1.0, 3.0][rank])).y.sum().backward()
    got = model.module.weight.grad.item()
    dist.barrier()
    assert got == 2, f"got {got}, expected 2"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
