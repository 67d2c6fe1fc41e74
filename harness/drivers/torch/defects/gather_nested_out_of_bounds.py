"""gather reads out of bounds if two mesh dimensions shard its dimension unevenly.

Exits with 1 if the build has the defect, and then prints:
    is out of bounds for dimension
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
    x = distribute_tensor(torch.arange(7.0), mesh, [Shard(0), Shard(0)])
    try:
        x.gather(0, distribute_tensor(torch.tensor([6]), mesh, [Replicate(), Replicate()]))
    except RuntimeError as error:
        if "MaskBuffer" not in str(error):  # other ranks raise that, and would end this one first
            raise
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
