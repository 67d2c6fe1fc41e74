"""In a pipeline, a module of a fully_shard group runs on its shards when it is called again.

Exits with 1 if the build has the defect, and then prints:
    got mixed torch.Tensor and DTensor
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, ScheduleGPipe


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    first, second = nn.Linear(1, 1), nn.Linear(1, 1)
    model = nn.Sequential(first, second, second)
    fully_shard([first, second], mesh=mesh)
    fully_shard(model, mesh=mesh)
    schedule = ScheduleGPipe(PipelineStage(model, 0, 1, torch.device("cpu")), 1, nn.MSELoss())
    schedule.step(torch.ones(1, 1), target=torch.zeros(1, 1))


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
