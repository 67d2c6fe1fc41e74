"""index_add of replicated integers into an integer Partial raises.

Exits with 1 if the build has the defect, and then prints:
    must have the same scalar type
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2, 2))
    x = DTensor.from_local(torch.ones(4, 2, dtype=torch.int64), mesh, [Partial(), Shard(1)])
    index = distribute_tensor(torch.tensor([0, 3, 1]), mesh, [Replicate(), Shard(0)])
    source = distribute_tensor(torch.ones(3, 4, dtype=torch.int64), mesh, [Replicate(), Shard(1)])
    x.index_add(0, index, source)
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
