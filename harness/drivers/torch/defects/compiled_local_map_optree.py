"""local_map cannot be compiled as one graph where a recent optree is installed.

Exits with 1 if the build has the defect, and then prints:
    not supported between instances of 'tuple' and 'version_info'
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, ones
from torch.distributed.tensor.experimental import local_map


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [0, 1])
    double = local_map(lambda t: 2 * t, out_placements=[Shard(0)])
    x = ones(2, device_mesh=mesh, placements=[Shard(0)])
    assert torch.compile(double, backend="aot_eager", fullgraph=True)(x).to_local().tolist() == [2.0]
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
