"""batch_norm and other calls do not update a later operand that they have to redistribute.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong result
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
    mean, variance = (
        distribute_tensor(torch.tensor([0.0, 0.0]), mesh, [Shard(0)]),
        distribute_tensor(torch.tensor([1.0, 1.0]), mesh, [Replicate()]),
    )
    F.batch_norm(
        distribute_tensor(torch.tensor([[2.0, 2.0], [4.0, 4.0]]), mesh, [Replicate()]),
        mean,
        variance,
        distribute_tensor(torch.tensor([1.0, 1.0]), mesh, [Replicate()]),
        distribute_tensor(torch.tensor([0.0, 0.0]), mesh, [Replicate()]),
        True,
        1.0,
    )
    seen, right = [mean.full_tensor().tolist(), variance.full_tensor().tolist()], [[3.0, 3.0], [2.0, 2.0]]
    assert seen == right, f"wrong result: {seen}, not {right}"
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
