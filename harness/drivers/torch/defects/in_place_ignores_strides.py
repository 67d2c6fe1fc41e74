"""broadcast, reduce and all_reduce ignore the strides of a view.

Exits with 1 if the build has the defect, and then prints:
    [2.0, -14.0, 2.0, -7.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    sent, summed = (torch.tensor([1.0, -7.0, 2.0, -7.0]) for _ in range(2))
    received = sent if rank == 0 else torch.zeros(4)
    dist.broadcast(received[::2], 0)
    dist.all_reduce(summed[::2])
    got = (received[::2].tolist(), summed.tolist())
    expected = ([1.0, 2.0], [2.0, -7.0, 4.0, -7.0])
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
