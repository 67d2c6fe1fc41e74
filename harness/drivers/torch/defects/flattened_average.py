"""Partial(avg) is divided wrongly once the mesh has been flattened.

Exits with 1 if the build has the defect, and then prints:
    got ([1.5], [16777216])
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [[0, 1]], mesh_dim_names=("a", "b"))
    mesh._flatten()
    mixed = DTensor.from_local(torch.tensor([1.0 + rank]), mesh, [Partial("avg"), Partial("sum")])
    whole = DTensor.from_local(torch.tensor([16777217]), mesh, [Partial("avg"), Partial("avg")])
    got = (mixed.full_tensor().tolist(), whole.full_tensor().tolist())
    expected = ([3.0], [16777217])
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
