"""A pipeline fails if a stage's output needs a gradient only from a later step on, as after unfreezing.

Exits with 1 if the build has the defect, and then prints:
    the step after unfreezing fails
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
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = layer().requires_grad_(rank == 1)
    stage = pipelining.PipelineStage(model, rank, 2, CPU)
    schedule = pipelining.ScheduleGPipe(stage, 1, loss_fn=lambda y, _: y.sum())
    x = torch.ones(2, 1)
    inputs = [x] if rank == 0 else []
    schedule.step(*inputs, target=x)
    model.requires_grad_()
    try:
        schedule.step(*inputs, target=x)
    except (RuntimeError, AssertionError) as error:
        raise AssertionError("the step after unfreezing fails") from error
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
