"""batch_norm raises on the rank whose shard of the channels is empty.

Exits with 1 if the build has the defect, and then prints:
    at least one element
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
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    line = init_device_mesh("cpu", (4,))
    x = distribute_tensor(torch.ones(2, 5), line, [Shard(1)])
    weight, bias, mean, variance = (distribute_tensor(torch.ones(5), line, [Shard(0)]) for _ in range(4))
    F.batch_norm(x, mean, variance, weight, bias, True)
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
