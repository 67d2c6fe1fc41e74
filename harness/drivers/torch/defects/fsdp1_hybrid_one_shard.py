"""FSDP1's hybrid sharding with one rank to a replica never averages the gradients, so the replicas diverge.

Exits with 1 if the build has the defect, and then prints:
    expected 3.0
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    model = FullyShardedDataParallel(
        torch.nn.Linear(1, 1, bias=False),
        device_id=torch.device("cpu"),
        device_mesh=init_device_mesh("cpu", (2, 1), mesh_dim_names=("replicate", "shard")),
        sharding_strategy=ShardingStrategy.HYBRID_SHARD,
    )
    model(torch.tensor([2.0 + 2 * rank])).backward()
    got = next(model.parameters()).grad.item()
    expected = 3.0
    dist.barrier()
    assert got == expected, f"got {got}, expected {expected}"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
