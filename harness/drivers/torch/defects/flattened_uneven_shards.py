"""Uneven nested shards lose elements once the mesh has been flattened.

Exits with 1 if the build has the defect, and then prints:
    got [1.0, 0.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [[0, 1], [2, 3]], mesh_dim_names=("a", "b"))
    mesh._flatten()
    x = distribute_tensor(torch.tensor([1.0, 2.0]), mesh, [Shard(0), Shard(0)])
    got = x.full_tensor().tolist()
    expected = [1.0, 2.0]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 4, start_method="fork")
