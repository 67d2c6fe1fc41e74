"""all_to_all_single fails whenever group=raw.

Exits with 1 if the build has the defect, and then prints:
    has no attribute 'all_to_all_single'
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    raw = dist.ProcessGroupGloo(dist.FileStore(f"{store}-raw", 2), rank, 2)
    dist.all_to_all_single(torch.empty(2), torch.ones(2), group=raw)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
