"""A coalesced all-gather into an output of the wrong size can crash.

Exits with 1 if the build has the defect, and then prints:
    SIGSEGV
"""

import contextlib
import os
import tempfile

import torch
import torch.distributed as dist


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=3)
    dist.barrier()  # no rank may end while another still connects
    with contextlib.suppress(RuntimeError, ValueError):
        dist.group.WORLD.allgather_into_tensor_coalesced([torch.zeros(4)], [torch.ones(1)]).wait()
    with contextlib.suppress(RuntimeError):  # all that a rank sees of its peer's crash
        dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 3, start_method="fork")
