"""A convolution raises if its channels, its weight or its bias are sharded.

Exits with 1 if the build has the defect, and then prints:
    the kernel raises
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    one, two = torch.ones(1, 2, 1), torch.ones(2, 2, 1)
    errors = []
    for x, weight, bias in (
        (distribute_tensor(one, mesh, [Shard(1)]), distribute_tensor(two, mesh, [Replicate()]), None),
        (
            distribute_tensor(one, mesh, [Replicate()]),
            distribute_tensor(two, mesh, [Shard(0)]),
            distribute_tensor(torch.tensor([0.0, 0.0]), mesh, [Replicate()]),
        ),
        (distribute_tensor(one, mesh, [Replicate()]), distribute_tensor(two, mesh, [Shard(2)]), None),
        (
            distribute_tensor(torch.ones(1, 2, 2), mesh, [Shard(2)]),
            distribute_tensor(torch.ones(2, 2, 2), mesh, [Replicate()]),
            None,
        ),
    ):
        try:
            F.conv1d(x, weight, bias)
        except RuntimeError as error:
            errors.append(str(error))
    assert not errors, f"the kernel raises: {errors}"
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
        torch.multiprocessing.start_processes(run, (f"{folder}/store",), 2, start_method="fork")
