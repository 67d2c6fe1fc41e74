"""_foreach_addcmul_ shards its tensor of scalars like the operands.

Exits with 1 if the build has the defect, and then prints:
    Expected length of scalars
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    xs = [distribute_tensor(torch.ones(2), mesh, [Shard(0)]) for _ in range(2)]
    torch._foreach_addcmul_(xs, xs, xs, distribute_tensor(torch.ones(2), mesh, [Replicate()]))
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
