"""Where optree is installed, a compiled argmin of all elements raises after an eager one.

Exits with 1 if the build has the defect, and then prints:
    has no attribute 'trigger_wait'
"""

import os
import tempfile
import traceback

import optree  # noqa: F401  torch uses it if it is there
import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.arange(24.0).view(4, 6), mesh, [Shard(0)])
    x.argmin(keepdim=True)
    torch.compile(lambda x: x.argmin(keepdim=True), backend="aot_eager")(x)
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
