"""FSDP1 fails on reentrant checkpointing if two forwards share a backward.

Exits with 1 if the build has the defect, and then prints:
    out of bounds for storage of size
"""

import itertools
import os
import tempfile
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.utils.checkpoint import checkpoint

CPU = torch.device("cpu")


def linear(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return F.linear(x, weight, torch.zeros(4))


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__()
        self.function, self.weight = function, nn.Parameter(torch.ones(4, 4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return checkpoint(lambda x: self.function(x, self.weight), x, use_reentrant=True)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    errors = 0
    # The last of these reads the freed weights, and crashes.
    for function, use_orig_params in itertools.product((linear, torch.mul), (True, False)):
        model = FullyShardedDataParallel(Model(function), use_orig_params=use_orig_params, device_id=CPU)
        x = torch.ones(4, 4, requires_grad=True)
        try:
            (model(x) + model(x)).sum().backward()
        except RuntimeError as error:
            print(error, flush=True)
            errors += 1
    dist.barrier()
    assert not errors


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
