"""all_to_all_single accepts a size that the ranks do not divide.

Exits with 1 if the build has the defect, and then prints:
    three elements were accepted
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    output = torch.zeros(3)
    try:
        dist.all_to_all_single(output, torch.tensor([1.1, 2.2, 3.3]) + rank)
    except (RuntimeError, ValueError):
        dist.barrier()
        return
    dist.barrier()
    raise AssertionError(f"three elements were accepted for two ranks, and gave {output.tolist()}")


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
