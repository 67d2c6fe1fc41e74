"""DDP's static_graph hits an internal assertion under no_sync.

Exits with 1 if the build has the defect, and then prints:
    expect_autograd_hooks_ INTERNAL ASSERT FAILED
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = DistributedDataParallel(layer(), static_graph=True)
    with model.no_sync():
        model(torch.ones(1)).sum().backward()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
