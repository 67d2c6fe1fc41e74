"""With dynamic shapes, a compiled call that redistributes an operand can give one rank a wrong global shape.

Exits with 1 if the build has the defect, and then prints:
    the result has the shape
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
    x = distribute_tensor(torch.ones(2, 4, 6), mesh, [Shard(0)])
    mask = distribute_tensor(torch.ones(2, 4, 6, dtype=torch.bool), mesh, [Shard(1)])
    call = torch.compile(lambda x, mask: x.masked_fill(mask, 0), backend="aot_eager", dynamic=True)
    shape = list(call(x, mask).shape)
    assert shape == [2, 4, 6], f"on rank {rank} the result has the shape {shape}"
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
