"""On two mesh dimensions, the backward of a convolution fails if its input takes no gradient.

Exits with 1 if the build has the defect, and then prints:
    mixes None with placements across mesh dims
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2, 2))
    x = distribute_tensor(torch.ones(4, 2, 4, 6), mesh, [Shard(3), Shard(0)])
    weight = distribute_tensor(torch.ones(4, 2, 1, 1), mesh, [Replicate(), Replicate()]).requires_grad_()
    bias = distribute_tensor(torch.ones(4), mesh, [Replicate(), Replicate()]).requires_grad_()
    y = F.conv2d(x, weight, bias)
    y.backward(y.detach())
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 4, start_method="fork")
