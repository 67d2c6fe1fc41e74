"""With dynamic shapes, tracing the backward of linear and other calls can recurse without end.

Exits with 1 if the build has the defect, and then prints:
    maximum recursion depth exceeded
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.ones(4, 4, 4), mesh, [Shard(0)]).requires_grad_()
    weight = DTensor.from_local(torch.ones(4, 4), mesh, [Partial("avg")]).requires_grad_()
    bias = distribute_tensor(torch.ones(4), mesh, [Replicate()]).requires_grad_()
    y = torch.compile(lambda *operands: F.linear(*operands), backend="aot_eager", dynamic=True)(
        x, weight, bias
    )
    y.backward(y.detach())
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
