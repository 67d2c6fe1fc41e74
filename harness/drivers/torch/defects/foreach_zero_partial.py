"""zero_grad(set_to_none=False) of a foreach or fused optimizer fails under sequence parallelism.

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
    mesh = init_device_mesh("cpu", (2,))
    norm = parallelize_module(nn.LayerNorm(2), mesh, SequenceParallel(use_local_output=True))
    norm(torch.ones(1, 1, 2)).sum().backward()
    torch.optim.SGD(norm.parameters(), foreach=True).zero_grad(set_to_none=False)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
