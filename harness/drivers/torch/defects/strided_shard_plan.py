"""A strided shard is redistributed wrongly when another mesh dimension shards the same dimension.

Exits with 1 if the build has the defect, and then prints:
    0.0, 0.0], expected
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [[0, 1], [2, 3]])
    x = distribute_tensor(
        torch.tensor([1.0, 2.0, 3.0, 4.0]), mesh, [_StridedShard(0, split_factor=2), Replicate()]
    )
    got = x.redistribute(mesh, [Replicate(), Shard(0)]).to_local().tolist()
    expected = [[1.0, 2.0], [3.0, 4.0]][rank % 2]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 4, start_method="fork")
