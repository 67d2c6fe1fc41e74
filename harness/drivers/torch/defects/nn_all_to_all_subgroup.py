"""nn.functional.all_to_all, and all_gather's backward, fail on a subgroup.

Exits with 1 if the build has the defect, and then prints:
    is not part of group
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.nn.functional as dist_nn


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    group = dist.new_group([1])
    dist.barrier()
    if rank == 1:
        dist_nn.all_to_all([torch.zeros(1)], [torch.ones(1)], group)


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
