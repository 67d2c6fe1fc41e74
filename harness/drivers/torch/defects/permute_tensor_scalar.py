"""permute_tensor of a scalar crashes.

Exits with 1 if the build has the defect, and then prints:
    SIGSEGV
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    got = funcol.wait_tensor(
        funcol.permute_tensor(torch.tensor(float(rank)), [1, 0], dist.group.WORLD)
    ).item()
    expected = 1.0 - rank
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
