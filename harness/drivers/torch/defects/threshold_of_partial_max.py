"""threshold of a Partial max or min is taken term by term.

Exits with 1 if the build has the defect, and then prints:
    got [3.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Partial


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    seen = (
        F.threshold(DTensor.from_local(torch.tensor([[0.0], [1.0]])[rank], mesh, [Partial("max")]), 0.5, 3.0)
        .full_tensor()
        .tolist()
    )
    assert seen == [1.0], f"got {seen}"
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
