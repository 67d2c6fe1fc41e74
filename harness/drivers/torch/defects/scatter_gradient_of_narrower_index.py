"""The gradient of scatter is wrong if its index has fewer columns, and all are sharded by column.

Exits with 1 if the build has the defect, and then prints:
    wrong result: [[0.0, 2.0]], not [[0.0, 1.0]]
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.zeros(1, 4), mesh, [Shard(1)])
    index = distribute_tensor(torch.tensor([[0, 0]]), mesh, [Shard(1)])
    source = distribute_tensor(torch.ones(1, 2), mesh, [Shard(1)]).requires_grad_()
    x.scatter(0, index, source).backward(distribute_tensor(torch.arange(4.0)[None], mesh, [Shard(1)]))
    seen, right = source.grad.full_tensor().tolist(), [[0.0, 1.0]]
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
