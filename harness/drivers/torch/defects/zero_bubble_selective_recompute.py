"""A zero-bubble schedule fails on selective activation checkpointing.

Exits with 1 if the build has the defect, and then prints:
    Trying to backward an extra time
"""

import functools
import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import pipelining
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

CPU = torch.device("cpu")


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(1, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        contexts = functools.partial(create_selective_checkpoint_contexts, [torch.ops.aten.addmm.default])
        return checkpoint(lambda x: self.linear(x).tanh(), x, use_reentrant=False, context_fn=contexts)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    stages = [pipelining.PipelineStage(Model(), i, 2, CPU) for i in range(2)]
    schedule = pipelining.ScheduleInterleavedZeroBubble(stages, 1, loss_fn=lambda y, _: y.sum())
    x = torch.ones(1, 1)
    schedule.step(x, target=x)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
