"""torch.distributed.checkpoint.load fails on a group that is smaller than the world.

Exits with 1 if the build has the defect, and then prints:
    'NoneType' object is not iterable
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp


def show(rank: int, folder: str) -> None:
    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    first = dist.new_group([0])
    dcp.save({"x": torch.ones(1)}, checkpoint_id=f"{folder}/checkpoint")
    if rank == 0:
        state = {"x": torch.zeros(1)}
        dcp.load(state, checkpoint_id=f"{folder}/checkpoint", process_group=first)
        assert state["x"].item() == 1


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (folder,), 2, start_method="fork")
