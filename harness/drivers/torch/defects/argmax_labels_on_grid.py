"""On a mesh of two dimensions, argmax and argmin can label a whole result as a shard.

Exits with 1 if the build has the defect, and then prints:
    a shard holds all four indices
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    grid = init_device_mesh("cpu", (2, 2))
    y = distribute_tensor(torch.arange(32.0).view(4, 8), grid, [Shard(1), Replicate()]).argmax(1)
    cut = any(placement.is_shard() for placement in y.placements)
    assert not cut or len(y.to_local()) == 2, "a shard holds all four indices"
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
