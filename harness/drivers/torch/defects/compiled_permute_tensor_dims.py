"""The backward of permute_tensor cannot be traced for a matrix.

Exits with 1 if the build has the defect, and then prints:
    returned an invalid gradient
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    permute = torch.compile(funcol.permute_tensor, backend="aot_eager", fullgraph=True)
    assert permute(torch.ones(2, 3, requires_grad=True), [1, 0], dist.group.WORLD).shape == (2, 3)
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
