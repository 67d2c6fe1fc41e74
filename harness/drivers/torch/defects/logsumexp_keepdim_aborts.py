"""On uneven shards, the backward of logsumexp with keepdim aborts a rank.

Exits with 1 if the build has the defect, and then prints:
    op.preamble.length <= op.nbytes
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
    rows = distribute_tensor(torch.ones(5, 5), mesh, [Shard(1), Replicate()])
    x = DTensor.from_local(
        rows.to_local(), mesh, [Shard(1), Partial()], shape=rows.shape, stride=rows.stride()
    )
    y = x.requires_grad_().logsumexp(0, keepdim=True)
    y.backward(distribute_tensor(torch.ones(1, 5), mesh, y.placements))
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
