"""index_add_, index_copy_ and other calls in place without a rule relabel their operand.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: got [
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    x = distribute_tensor(torch.tensor([1.0, 2.0]), mesh, [Shard(0)])
    x.index_add_(
        0,
        distribute_tensor(torch.tensor([0]), mesh, [Replicate()]),
        distribute_tensor(torch.tensor([10.0]), mesh, [Replicate()]),
    )
    seen = x.full_tensor().tolist()
    assert seen == [11.0, 2.0], f"got {seen}"
    dist.barrier()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
