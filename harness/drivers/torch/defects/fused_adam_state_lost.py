"""Fused Adam does not update a state that lies otherwise than its parameter.

Exits with 1 if the build has the defect, and then prints:
    AssertionError: wrong result
"""

import os
import tempfile
import traceback

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    average = distribute_tensor(torch.tensor([0.0, 0.0]), mesh, [Shard(0)])
    lists: tuple[list[torch.Tensor], ...] = (
        [distribute_tensor(torch.tensor([1.0, 1.0]), mesh, [Replicate()])],
        [distribute_tensor(torch.tensor([2.0, 2.0]), mesh, [Replicate()])],
        [average],
        [distribute_tensor(torch.tensor([0.0, 0.0]), mesh, [Replicate()])],
        [],
        [distribute_tensor(torch.tensor(1.0), mesh, [Replicate()])],
    )
    options = {"lr": 1.0, "beta1": 0.5, "beta2": 0.5, "weight_decay": 0.0, "eps": 1.0}
    torch._fused_adam_(*lists, **options, amsgrad=False, maximize=False)
    seen, right = average.full_tensor().tolist(), [1.0, 1.0]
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
