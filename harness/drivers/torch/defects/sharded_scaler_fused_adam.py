"""ShardedGradScaler cannot step a fused Adam.

Exits with 1 if the build has the defect, and then prints:
    doesn't match the broadcast shape
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.distributed.fsdp.sharded_grad_scaler import ShardedGradScaler

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = FullyShardedDataParallel(nn.Linear(1, 1), device_id=CPU)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    scaler = ShardedGradScaler("cpu")
    scaler.scale(model(torch.ones(1, 1)).sum()).backward()
    scaler.unscale_(optimizer)
    scaler.step(optimizer)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
