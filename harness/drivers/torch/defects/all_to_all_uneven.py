"""all_to_all rejects the uneven lists of its own documented example.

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
    outputs = [torch.zeros(rank + 1), torch.zeros(rank + 1)]
    dist.all_to_all(outputs, [torch.ones(1), torch.ones(2)])
    got = torch.cat(outputs).tolist()
    expected = [1.0] * 2 * (rank + 1)
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
