"""clip_grad_value_ fails under sequence parallelism.

Exits with 1 if the build has the defect, and then prints:
    in-place operations that require placement changes
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import SequenceParallel, parallelize_module


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = parallelize_module(nn.LayerNorm(2), init_device_mesh("cpu", (2,)), SequenceParallel())
    model(torch.ones(1, 1, 2)).to_local().sum().backward()
    nn.utils.clip_grad_value_(model.parameters(), 1)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
