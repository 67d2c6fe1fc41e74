"""A pipeline fails in the backward if its stages are joined by share_comm_ctx.

Exits with 1 if the build has the defect, and then prints:
    IndexError: list index out of range
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard, share_comm_ctx

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    models = [fully_shard(layer(), mesh=mesh) for _ in range(2)]
    share_comm_ctx(models)
    stages = [pipelining.PipelineStage(model, i, 2, CPU) for i, model in enumerate(models)]
    schedule = pipelining.ScheduleLoopedBFS(stages, 2, loss_fn=lambda y, _: y.sum())
    x = torch.ones(2, 1)
    try:
        schedule.step(x, target=x)
    except RuntimeError as error:
        if "cannot overlap work" not in str(error):  # that is pipeline_shared_streams_refused
            raise


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
