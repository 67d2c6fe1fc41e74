"""fully_shard fails to reduce an unused parameter after accumulating in reduce_dtype.

Exits with 1 if the build has the defect, and then prints:
    expects uniform gradient dtype
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


class Experts(nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, chosen: int) -> torch.Tensor:
        return self[chosen](x)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    mesh = init_device_mesh("cpu", (1,))
    model = fully_shard(
        Experts([layer(), layer()]), mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.float32)
    )
    model.set_reduce_scatter_unused_params(True)
    for syncs in (False, True):
        model.set_requires_gradient_sync(syncs)
        model(torch.ones(1), 0).sum().backward()


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
