"""A compiled function that returns a DTensor fails once a symbolic size has turned into a constant.

Exits with 1 if the build has the defect, and then prints:
    wrapped outputs, got
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, ones


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [0, 1])
    move = torch.compile(lambda t: t.redistribute(mesh, [Shard(1)]), backend="aot_eager", fullgraph=True)
    for shape in (3, 4), (1, 2):
        assert move(ones(shape, device_mesh=mesh, placements=[Shard(0)])).shape == shape
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
