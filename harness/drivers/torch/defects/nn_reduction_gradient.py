"""nn.functional gives wrong gradients for reductions other than sum.

Exits with 1 if the build has the defect, and then prints:
    got [1.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as dist_nn


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    x = torch.tensor([1.0 + rank], requires_grad=True)
    try:
        (gradient,) = torch.autograd.grad(dist_nn.all_reduce(x, dist.ReduceOp.MAX).sum(), x)
        got = gradient.tolist()
    except (RuntimeError, ValueError):
        got = [2.0 * rank]  # a refusal is as good as the gradient
    expected = [2.0 * rank]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
