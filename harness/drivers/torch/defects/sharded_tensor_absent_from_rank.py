"""A checkpoint of FSDP1 without a mesh cannot be loaded if a rank holds no row of some parameter.

Exits with 1 if the build has the defect, and then prints:
    Missing key in checkpoint state_dict: optimizer
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.fsdp import FullyShardedDataParallel


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(nn.Linear(1, 1), device_id=torch.device("cpu"))
    weights, history = get_state_dict(model, torch.optim.SGD(model.parameters()))
    dcp.save({"model": weights, "optimizer": history}, checkpoint_id=f"{store}-saved")
    dcp.load({"model": weights, "optimizer": history}, checkpoint_id=f"{store}-saved")
    dist.barrier()


def run(rank: int, store: str) -> None:
    try:
        show(rank, store)
    except Exception:
        traceback.print_exc()  # torch prints only that of the rank which ends first
        raise


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
