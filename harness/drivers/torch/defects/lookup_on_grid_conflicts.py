"""embedding and gather raise if two mesh dimensions cut or reduce the table.

Exits with 1 if the build has the defect, and then prints:
    RuntimeError: MaskBuffer has been materialized with conflicting data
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
    mesh = init_device_mesh("cpu", (2, 2))
    table = distribute_tensor(torch.rand(4, 4), mesh, [Shard(0), Shard(0)])
    indices = distribute_tensor(torch.tensor([0, 3, 1, 3]), mesh, [Replicate(), Replicate()])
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
