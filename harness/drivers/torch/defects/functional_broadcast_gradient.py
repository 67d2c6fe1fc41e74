"""The functional broadcast gives each rank its own gradient, where the root should get their sum.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: got
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    x = torch.ones(1, requires_grad=True)
    # Both losses, x and 2x, depend on the root's x alone.
    loss = (funcol.broadcast(x, 0, dist.group.WORLD) * (rank + 1)).sum()
    (gradient,) = torch.autograd.grad(loss, x)
    got = gradient.tolist()
    expected = [[3.0], [0.0]][rank]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
