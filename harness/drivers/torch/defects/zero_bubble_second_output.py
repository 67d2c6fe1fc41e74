"""A zero-bubble schedule fails if the last stage also returns a hidden activation.

Exits with 1 if the build has the defect, and then prints:
    saved tensor that has been detached in-place
"""

import os
import tempfile
from typing import Any

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


class Stage(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = (nn.Sequential(layer(), nn.Tanh()) for _ in range(2))

    def forward(self, x: torch.Tensor) -> Any:
        hidden = self.first(x)
        return self.second(hidden), hidden


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    models = [layer(), Stage()]
    stages = [pipelining.PipelineStage(model, i, 2, CPU) for i, model in enumerate(models)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(stages, 2, loss_fn=lambda y, _: y[0].sum())
    x = torch.ones(2, 1)
    schedule.step(x, target=x)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
