"""fully_shard over tensor parallelism adds the gradients of a replicated weight in bf16, despite
reduce_dtype.

Exits with 1 if the build has the defect, and then prints:
    expected [257, 257]
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor.parallel import SequenceParallel, parallelize_module


class Gain(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.weight


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (1, 2), mesh_dim_names=("dp", "tp"))
    got = []
    for syncs_at_once in (True, False):
        model = parallelize_module(
            Gain(), mesh["tp"], SequenceParallel(sequence_dim=0, use_local_output=True)
        )
        fully_shard(model, mesh=mesh["dp"], mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32))
        model.set_requires_gradient_sync(syncs_at_once)
        model(torch.tensor([[[256.0, 1.0][rank]]])).sum().backward()
        model.set_requires_gradient_sync(True)
        model(torch.zeros(1, 1)).sum().backward()
        got.append(model.weight.grad.full_tensor().item())
    dist.barrier()
    assert got == [257, 257], f"got {got}, expected [257, 257]"


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
