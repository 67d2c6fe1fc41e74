"""A traced pipeline fails on Gloo if a rank has two stages in a row.

Exits with 1 if the build has the defect, and then prints:
    Pair is not connected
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
    x = torch.ones(1, 1)
    cuts = {str(i): pipelining.SplitPoint.BEGINNING for i in (1, 2, 3)}
    pipe = pipelining.pipeline(nn.Sequential(*(layer() for _ in range(4))), (x,), split_spec=cuts)
    stages = [pipe.build_stage(i, CPU) for i in (rank, 3 - rank)]
    schedule = pipelining.ScheduleZBVZeroBubble(stages, 1, loss_fn=lambda y, _: y.sum())
    schedule.step(*[x] if rank == 0 else [], target=x)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
