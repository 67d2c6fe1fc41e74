"""The backward of a slice raises on a rank whose shard of the gradient is empty.

Exits with 1 if the build has the defect, and then prints:
    doesn't match the broadcast shape
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.ones(2, 4), mesh, [Shard(0)]).requires_grad_()
    x.narrow(-2, 0, 1).backward(distribute_tensor(torch.ones(1, 4), mesh, [Shard(0)]))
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
