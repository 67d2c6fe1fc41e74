"""A compiled backward with dynamic shapes loses track of the size of a cube.

Exits with 1 if the build has the defect, and then prints:
    is not tracked with proxy
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    mask = distribute_tensor(torch.ones(3, 3, 3, dtype=torch.bool), mesh, [Shard(2)])
    x = distribute_tensor(torch.ones(3, 3, 3).double(), mesh, [Replicate()]).requires_grad_()
    y = distribute_tensor(torch.ones(3, 3, 3), mesh, [Shard(0)]).requires_grad_()
    one = DTensor.from_local(torch.tensor(0.5), mesh, [Partial()])
    torch.compile(lambda x, y, m: torch.where(m, x, y) * one, backend="aot_eager", dynamic=True)(x, y, mask)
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
