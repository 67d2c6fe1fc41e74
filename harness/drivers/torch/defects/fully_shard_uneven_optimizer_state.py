"""The optimizer of a fully_shard model cannot be saved if the ranks have used different parameters.

Exits with 1 if the build has the defect, and then prints:
    Failed to validate global plan
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


class Experts(nn.ModuleList):  # type: ignore[misc]
    def forward(self, x: torch.Tensor, chosen: int) -> torch.Tensor:
        return self[chosen](x)


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    dist.barrier()  # no rank may end while another still connects
    mesh = init_device_mesh("cpu", (2,))
    model = fully_shard(Experts([nn.Linear(2, 2), nn.Linear(2, 2)]), mesh=mesh)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(2), rank).sum().backward()
    optimizer.step()
    try:
        dcp.save(get_optimizer_state_dict(model, optimizer), checkpoint_id=f"{store}.checkpoint")
    except dcp.CheckpointException as error:
        raise AssertionError(error) from None


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 2, start_method="fork")
