"""A resharded, uneven operand gives a result that says that it is contiguous, but cannot be viewed.

Exits with 1 if the build has the defect, and then prints:
    RuntimeError: view size is not compatible
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    y = DTensor.from_local(torch.ones(()), mesh, [Partial("avg")])
    x = distribute_tensor(torch.ones(2, 4, 3), mesh, [Shard(2)])
    torch.view_as_real(torch.complex(x, y)).contiguous().view(-1)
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
