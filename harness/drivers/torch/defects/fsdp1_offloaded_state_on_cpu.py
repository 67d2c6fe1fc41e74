"""FSDP1's full state dict with cpu_offload reads freed memory if the model is on the CPU.

Exits with 1 if the build has the defect, and then prints:
    SIGSEGV
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict
from torch.distributed.fsdp import FullyShardedDataParallel

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(nn.Linear(4, 4), device_id=CPU, use_orig_params=True)
    get_state_dict(
        model,
        torch.optim.SGD(model.parameters()),
        options=StateDictOptions(full_state_dict=True, cpu_offload=True),
    )
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
