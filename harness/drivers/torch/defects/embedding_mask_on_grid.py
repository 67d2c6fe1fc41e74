"""embedding and gather raise if one mesh dimension shards the table and another the indices.

Exits with 1 if the build has the defect, and then prints:
    The shape of the mask
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    grid = init_device_mesh("cpu", (2, 2))
    table = distribute_tensor(torch.ones(4, 2), grid, [Shard(0), Replicate()])
    indices = distribute_tensor(torch.arange(4), grid, [Replicate(), Shard(0)])
    F.embedding(indices, table).full_tensor()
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
