"""redistribute does not reduce the gradient in backward_dtype.

Exits with 1 if the build has the defect, and then prints:
    [257.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = DeviceMesh("cpu", [0, 1])
    x = DTensor.from_local(torch.zeros(1), mesh, [Shard(0)]).requires_grad_()
    y = x.redistribute(mesh, [Replicate()], backward_dtype=torch.bfloat16)
    gradient = DTensor.from_local(torch.full((2,), [256.0, 1.0][rank]), mesh, [Partial()])
    (result,) = torch.autograd.grad(y, x, gradient)
    got = result.to_local().tolist()
    expected = [256.0]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
