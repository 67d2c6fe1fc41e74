"""all_gather rejects the documented uneven tensors.

Exits with 1 if the build has the defect, and then prints:
    invalid tensor size
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    outputs = [torch.zeros(1), torch.zeros(2)]
    dist.all_gather(outputs, torch.ones(rank + 1))
    got = torch.cat(outputs).tolist()
    expected = [1.0, 1.0, 1.0]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
