"""A zero-bubble schedule does not average DDP's gradients.

Exits with 1 if the build has the defect, and then prints:
    expected [2, 2]
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.distributed.device_mesh import init_device_mesh
from torch.nn.parallel import DistributedDataParallel

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2, 1))
    models = [DistributedDataParallel(layer()) for _ in range(2)]
    stages = [
        pipelining.PipelineStage(model, i, 2, CPU, group=mesh.get_group(1)) for i, model in enumerate(models)
    ]
    schedule = pipelining.ScheduleInterleavedZeroBubble(stages, 2, loss_fn=lambda y, _: y.sum())
    x = torch.full((2, 1), [1.0, 3.0][rank])
    schedule.step(x, target=x)
    got = [model.module.weight.grad.item() for model in models]
    dist.barrier()
    assert got == [2, 2], f"got {got}, expected [2, 2]"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
