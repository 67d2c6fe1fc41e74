"""The state of SGD with momentum cannot be saved under sequence parallelism.

Exits with 1 if the build has the defect, and then prints:
    not supported for DTensor with partial placements
"""

import os
import tempfile

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import SequenceParallel, parallelize_module


def show(rank: int, store: str) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=1)
    model = parallelize_module(nn.LayerNorm(2), init_device_mesh("cpu", (1,)), SequenceParallel())
    optimizer = torch.optim.SGD(model.parameters(), momentum=0.5)
    model(torch.ones(1, 1, 2)).to_local().sum().backward()
    optimizer.step()
    try:
        dcp.save(get_optimizer_state_dict(model, optimizer), checkpoint_id=f"{store}.saved")
    except dcp.CheckpointException as error:
        raise RuntimeError(str(error)) from None


if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.start_processes(show, (f"{folder}/store",), 1, start_method="fork")
