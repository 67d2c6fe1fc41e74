"""A sum of booleans leaves bytes other than 0 and 1.

Exits with 1 if the build has the defect, and then prints:
    got [2]
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    x = torch.tensor([True])
    dist.all_reduce(x)
    got = x.view(torch.uint8).tolist()
    expected = [1]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
