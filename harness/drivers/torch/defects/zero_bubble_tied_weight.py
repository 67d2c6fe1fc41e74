"""A zero-bubble schedule gives a tied weight too large a gradient.

Exits with 1 if the build has the defect, and then prints:
    expected 2
"""

import os
import tempfile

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


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    first, second = nn.Linear(1, 1), nn.Linear(1, 1)
    second.weight = nn.init.ones_(first.weight)
    nn.init.zeros_(first.bias)
    models = [layer(), nn.Sequential(first, second)]
    stages = [pipelining.PipelineStage(model, i, 2, CPU) for i, model in enumerate(models)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(stages, 2, loss_fn=lambda y, _: y.sum())
    x = torch.ones(2, 1)
    schedule.step(x, target=x)
    got = first.weight.grad.item()
    assert got == 2, f"got {got}, expected 2"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
