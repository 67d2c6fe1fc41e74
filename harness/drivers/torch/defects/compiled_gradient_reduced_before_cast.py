"""Compiled, redistribute reduces a Partial gradient in forward_dtype, whatever backward_dtype says.

Exits with 1 if the build has the defect, and then prints:
    got [256.0], expected [257.0]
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

    def gather(t: DTensor) -> DTensor:
        return t.redistribute(mesh, [Replicate()], forward_dtype=torch.bfloat16, backward_dtype=torch.float32)

    y = torch.compile(gather, backend="aot_eager", fullgraph=True)(x)
    terms = torch.full((2,), [256.0, 1.0][rank], dtype=torch.bfloat16)
    (result,) = torch.autograd.grad(y, x, DTensor.from_local(terms, mesh, [Partial()]))
    got = result.to_local().tolist()
    expected = [257.0]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
