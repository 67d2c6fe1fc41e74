"""pixel_shuffle of an unevenly sharded image gives shards of the wrong size.

Exits with 1 if the build has the defect, and then prints:
    the six rows are not cut in half
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    y = F.pixel_shuffle(distribute_tensor(torch.arange(12.0).view(1, 4, 3, 1), mesh, [Shard(2)]), 2)
    assert y.to_local().shape[2] == 3, "the six rows are not cut in half"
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
