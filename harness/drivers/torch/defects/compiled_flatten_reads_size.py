"""A compiled flatten of inner shards raises with dynamic shapes.

Exits with 1 if the build has the defect, and then prints:
    _local_scalar_dense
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
    x = distribute_tensor(torch.ones(6, 3, 3), mesh, [Shard(2)])
    try:
        torch.compile(lambda x: x.flatten(), backend="aot_eager", dynamic=True)(x)
    except RuntimeError as error:
        if "Cannot propagate strict view sharding" not in str(error):  # as later releases turn it down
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
