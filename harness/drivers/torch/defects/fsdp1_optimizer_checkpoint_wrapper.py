"""An optimizer's state cannot be loaded if a checkpoint wrapper lies inside a unit of FSDP1.

Exits with 1 if the build has the defect, and then prints:
    Missing optimizer state for parameter
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict, set_optimizer_state_dict
from torch.distributed.fsdp import FullyShardedDataParallel


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    dist.barrier()  # no rank may end while another still connects
    layers = nn.Sequential(checkpoint_wrapper(nn.Linear(2, 2)))
    model = FullyShardedDataParallel(layers, device_id=torch.device("cpu"))
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.5)
    set_optimizer_state_dict(model, optimizer, get_optimizer_state_dict(model, optimizer))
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 1, start_method="fork")
