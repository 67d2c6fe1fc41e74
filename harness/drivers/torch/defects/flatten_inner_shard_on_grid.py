"""A reshape raises KeyError on a mesh of two dimensions if it regroups an inner sharded dimension.

Exits with 1 if the build has the defect, and then prints:
    KeyError: 3
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2, 2))
    x = distribute_tensor(torch.ones(2, 4, 3, 4), mesh, [Shard(0), Shard(3)])
    x.transpose(1, 2).contiguous().transpose(1, 2).reshape(4, 3, 4, 2)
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
