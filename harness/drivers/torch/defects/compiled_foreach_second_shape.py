"""A compiled _foreach_add with dynamic shapes raises for a second shape.

Exits with 1 if the build has the defect, and then prints:
    TypeError: only integer tensors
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
    add = torch.compile(lambda *xs: torch._foreach_add(xs[:2], xs[2:]), backend="aot_eager", dynamic=True)
    for columns in (6, 2):
        a = distribute_tensor(torch.ones(2, columns), mesh, [Shard(1)])
        b = DTensor.from_local(torch.ones(columns), mesh, [Partial()])
        c = distribute_tensor(torch.ones(2, columns), mesh, [Replicate()])
        add(a, b, c, distribute_tensor(torch.ones(columns), mesh, [Replicate()]))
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
