"""BroadcastingTorchSaveReader hangs on a state dict of DTensors.

Exits with 1 if the build has the defect, and then prints:
    the ranks wait for each other
"""

import datetime
import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import BroadcastingTorchSaveReader, DynamicMetaLoadPlanner
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group(
        "gloo", f"file://{store}", rank=rank, world_size=2, timeout=datetime.timedelta(seconds=5)
    )
    dist.barrier()  # no rank may end while another still connects
    if rank == 0:
        torch.save({"weight": torch.ones(2)}, f"{store}.pt")
    state = {"weight": distribute_tensor(torch.zeros(2), init_device_mesh("cpu", (2,)), [Shard(0)])}
    try:
        dcp.load(
            state,
            checkpoint_id=f"{store}.pt",
            storage_reader=BroadcastingTorchSaveReader(),
            planner=DynamicMetaLoadPlanner(),
        )
    except RuntimeError as timeout:
        raise AssertionError("the ranks wait for each other") from timeout
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
