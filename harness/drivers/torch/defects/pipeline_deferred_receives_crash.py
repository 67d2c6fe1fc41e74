"""With defer_pp_recv, a zero-bubble schedule crashes on Gloo if the messages differ in size.

Exits with 1 if the build has the defect, and then prints:
    Received data size doesn't match
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    stages = [pipelining.PipelineStage(nn.Linear(i + 1, i + 2), i, 4, CPU) for i in (rank, rank + 2)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(
        stages, 3, loss_fn=lambda y, _: y.sum(), defer_pp_recv=True
    )
    x = torch.ones(3, 1)
    schedule.step(*[x] if rank == 0 else [], target=x)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
