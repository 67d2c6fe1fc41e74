"""A pipeline fails on a DDP stage whose calls use different parameters.

Exits with 1 if the build has the defect, and then prints:
    Expected to mark a variable ready only once
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.nn.parallel import DistributedDataParallel

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


class Experts(nn.ModuleList):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__([layer(), layer()])
        self.calls = 0

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.calls += 1
        return self[self.calls > 1](x)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    models = [DistributedDataParallel(Experts(), find_unused_parameters=True) for _ in range(2)]
    stages = [pipelining.PipelineStage(model, i, 2, CPU) for i, model in enumerate(models)]
    schedule = pipelining.ScheduleInterleaved1F1B(stages, 2, loss_fn=lambda y, _: y.sum())
    x = torch.ones(2, 1)
    schedule.step(x, target=x)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
