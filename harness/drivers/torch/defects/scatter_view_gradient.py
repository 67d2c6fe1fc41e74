"""The gradient of a scatter of strided views is made of the bytes between their elements.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong gradient
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as dist_nn


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    memory = torch.tensor([1.0, 99.0, 2.0, 99.0])
    pieces = [memory[::2].requires_grad_() for _ in range(2)]
    mine = dist_nn.scatter(pieces, 0)
    (mine * mine).sum().backward()
    seen = [piece.grad.tolist() for piece in pieces if piece.grad is not None]
    right = [[2.0, 4.0], [2.0, 4.0]]
    dist.barrier()
    assert rank > 0 or seen == right, f"wrong gradient: {seen}, not {right}"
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
