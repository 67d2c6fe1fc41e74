"""The functional reduce-scatter reduces complex numbers part by part.

Exits with 1 if the build has the defect, and then prints:
    got [1j]
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    x = torch.tensor([1j, 1j])
    try:
        got = funcol.wait_tensor(funcol.reduce_scatter_tensor(x, "product", 0, dist.group.WORLD)).tolist()
    except (RuntimeError, ValueError):
        got = [-1]  # a refusal is as good as the product
    expected = [-1]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
