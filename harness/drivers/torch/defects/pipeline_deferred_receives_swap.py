"""With defer_pp_recv, a zero-bubble schedule takes a gradient for an activation.

Exits with 1 if the build has the defect, and then prints:
    expected [2, 3, 4]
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
    stages = [pipelining.PipelineStage(layer(), i, 4, CPU) for i in (rank, rank + 2)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(
        stages, 3, loss_fn=lambda y, _: y.sum(), defer_pp_recv=True
    )
    x = torch.tensor([[2.0], [3.0], [4.0]])
    y = schedule.step(x) if rank == 0 else schedule.step(target=x)
    dist.barrier()
    if rank == 1:
        got = y.flatten().tolist()
        assert got == [2, 3, 4], f"got {got}, expected [2, 3, 4]"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
