"""The functional all-gather misplaces elements for a negative gather_dim.

Exits with 1 if the build has the defect, and then prints:
    got [0.0, 1.0, 10.0, 11.0]
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    x = torch.tensor([0.0, 1.0]).view(1, 2, 1, 1) + 10 * rank
    got = funcol.all_gather_tensor(x, -2, dist.group.WORLD).flatten().tolist()
    expected = [0.0, 10.0, 1.0, 11.0]
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
