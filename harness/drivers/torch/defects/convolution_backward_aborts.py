"""The backward of a convolution on uneven shards of the last dimension aborts a rank.

Exits with 1 if the build has the defect, and then prints:
    op.preamble.length <= op.nbytes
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
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.ones(1, 1, 3, 3, requires_grad=True), mesh, [Shard(3)])
    weight = distribute_tensor(torch.ones(1, 1, 3, 3, requires_grad=True), mesh, [Shard(3)])
    bias = distribute_tensor(torch.ones(1, requires_grad=True), mesh, [Replicate()])
    result = F.conv2d(x, weight, bias, 1, 1)
    result.backward(distribute_tensor(torch.ones(result.shape), mesh, result.placements))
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
