"""nn.functional.broadcast gives the gradient to the wrong rank of a subgroup.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: got
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as dist_nn


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=3)
    dist.barrier()  # no rank may end while another still connects
    group = dist.new_group([1, 2])
    x = torch.ones(1, requires_grad=True)
    if rank > 0:
        dist_nn.broadcast(x, 1, group).sum().backward()
    got = None if x.grad is None else x.grad.tolist()
    expected = [None, [2.0], [0.0]][rank]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 3, start_method="fork")
