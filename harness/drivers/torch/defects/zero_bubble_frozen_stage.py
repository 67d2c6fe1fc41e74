"""A zero-bubble schedule loses the gradients of the stage after a frozen one.

Exits with 1 if the build has the defect, and then prints:
    expected 1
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
    models = [layer().requires_grad_(False), layer()]
    stages = [pipelining.PipelineStage(model, i, 2, CPU) for i, model in enumerate(models)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(stages, 2, loss_fn=lambda y, _: y.sum())
    x = torch.ones(2, 1)
    schedule.step(x, target=x)
    got = models[1].weight.grad
    assert got == 1, f"got {got}, expected 1"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
