"""A compiled lookup with dynamic shapes also looks up indices that nothing has written.

Exits with 1 if the build has the defect, and then prints:
    index out of range in self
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
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    torch.use_deterministic_algorithms(True)  # fills unwritten integers with the largest one
    weight = distribute_tensor(torch.ones(5, 5), mesh, [Shard(0)])
    indices = distribute_tensor(torch.zeros(2, 4, dtype=torch.int64), mesh, [Shard(0)])
    look_up = torch.compile(lambda i, w: F.embedding(i, w, padding_idx=-1), backend="aot_eager", dynamic=True)
    look_up(indices, weight)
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
