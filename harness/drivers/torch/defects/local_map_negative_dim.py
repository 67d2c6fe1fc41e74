"""local_map rejects an input whose placement is spelled with a negative dimension.

Exits with 1 if the build has the defect, and then prints:
    mismatched placements
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import Shard, distribute_tensor
from torch.distributed.tensor.experimental import local_map


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [0, 1])
    last = [Shard(-1)]
    x = distribute_tensor(torch.arange(4.0), mesh, last)
    local_map(lambda t: t, out_placements=last, in_placements=(last,))(x)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
