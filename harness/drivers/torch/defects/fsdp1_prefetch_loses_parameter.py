"""FSDP1's summon_full_params lacks a parameter that forward_prefetch fetched for a branch not taken.

Exits with 1 if the build has the defect, and then prints:
    got 3
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.fsdp.wrap import ModuleWrapPolicy

CPU = torch.device("cpu")


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


class Model(nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, chosen: int) -> torch.Tensor:
        return self[3](self[chosen](self[0](x)))


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = FullyShardedDataParallel(
        Model([layer() for _ in range(4)]),
        device_id=CPU,
        auto_wrap_policy=ModuleWrapPolicy({nn.Linear}),
        forward_prefetch=True,
        use_orig_params=True,
    )
    for chosen in (1, 2):
        model(torch.ones(1), chosen).sum().backward()
    with model.summon_full_params(model, writeback=False):
        got = len(list(model.parameters()))
    assert got == 4, f"got {got}, expected 4"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
