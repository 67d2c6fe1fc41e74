"""The gradient of amax with dim=() is wrong on a mesh of two dimensions.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong result
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=4)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2, 2))
    whole = torch.arange(24.0).view(4, 6)
    columns = distribute_tensor(whole / 2, mesh, [Shard(1), Replicate()])
    x = DTensor.from_local(columns.to_local(), mesh, [Shard(1), Partial()]).requires_grad_()
    y = x.amax(())
    y.backward(distribute_tensor(torch.tensor(1.0), mesh, [Replicate(), Replicate()]))
    seen, right = x.grad.full_tensor().tolist(), (whole == 23).float().tolist()
    assert seen == right, f"wrong result: {seen}, not {right}"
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
