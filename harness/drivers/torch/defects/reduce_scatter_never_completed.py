"""A reduce-scatter's Work is not completed after wait().

Exits with 1 if the build has the defect, and then prints:
    got False
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    work = dist.reduce_scatter_tensor(torch.zeros(1), torch.ones(2), async_op=True)
    work.wait()
    got = work.is_completed()
    expected = True
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
