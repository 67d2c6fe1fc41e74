"""On the CPU, FSDP1's full optimizer state holds Adam's second moment in place of the first.

Exits with 1 if the build has the defect, and then prints:
    exp_avg is 0.009, not 0.3
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel

CPU = torch.device("cpu")


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(nn.Linear(1, 1), device_id=CPU, use_orig_params=True)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.full((1, 1), 3.0)).sum().backward()
    optimizer.step()
    state = FullyShardedDataParallel.optim_state_dict(model, optimizer)
    average = state["state"]["weight"]["exp_avg"].item()
    dist.barrier()
    assert abs(average - 0.3) < 1e-6, f"exp_avg is {average:.3f}, not 0.3"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
