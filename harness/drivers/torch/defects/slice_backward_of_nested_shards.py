"""The backward of a slice raises on some ranks if two mesh dimensions shard the one that was cut.

Exits with 1 if the build has the defect, and then prints:
    must match the size of tensor b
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
    mesh = init_device_mesh("cpu", (2, 2))
    x = distribute_tensor(torch.ones(2, 6), mesh, [Shard(1), Shard(1)]).requires_grad_()
    x.narrow(-1, 0, 3).backward(distribute_tensor(torch.ones(2, 3), mesh, [Shard(1), Replicate()]))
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
