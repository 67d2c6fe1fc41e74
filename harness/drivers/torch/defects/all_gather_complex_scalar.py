"""The functional all-gather of a complex scalar on one rank returns a scalar.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong shape
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    dist.barrier()  # no rank may end while another still connects
    gathered = funcol.all_gather_tensor(torch.tensor(1j), 0, dist.group.WORLD)
    assert gathered.shape == (1,), f"wrong shape: {gathered.shape}"
    dist.barrier()


def run(rank: int, store: str) -> None:
    try:
        show(rank, store)
    except Exception:
        traceback.print_exc()  # torch prints only that of the rank which ends first
        raise


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 1, start_method="fork")
