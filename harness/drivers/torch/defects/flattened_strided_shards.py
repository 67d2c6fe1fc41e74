"""Strided shards fail to redistribute once the mesh has been flattened.

Exits with 1 if the build has the defect, and then prints:
    assumes no flattened transforms
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [[0, 1], [2, 3]], mesh_dim_names=("a", "b"))
    mesh._flatten()
    strided = _StridedShard(0, split_factor=2)
    x = distribute_tensor(torch.arange(8.0), mesh, [strided, strided])
    x.full_tensor()
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 4, start_method="fork")
