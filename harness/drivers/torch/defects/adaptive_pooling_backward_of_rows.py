"""The backward of adaptive_avg_pool2d takes the rows of an unbatched input for channels.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong result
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
    whole = torch.ones(1, 5, 2, requires_grad=True)
    x = distribute_tensor(whole.detach(), mesh, [Shard(1)]).requires_grad_()
    incoming = torch.arange(4.0).view(1, 2, 2)
    F.adaptive_avg_pool2d(whole, 2).backward(incoming)
    F.adaptive_avg_pool2d(x, 2).backward(distribute_tensor(incoming, mesh, [Shard(1)]))
    seen, right = x.grad.full_tensor().tolist(), whole.grad.tolist()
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
