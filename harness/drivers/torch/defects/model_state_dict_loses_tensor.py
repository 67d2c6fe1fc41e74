"""get_model_state_dict loses a tensor under DDP if a submodule is called `module`.

Exits with 1 if the build has the defect, and then prints:
    got ['head.weight'], expected ['head.weight', 'module.head.weight']
"""

import os
import tempfile

import torch
import torch.distributed as dist
from torch.distributed.checkpoint.state_dict import get_model_state_dict

if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("gloo", f"file://{folder}/store", rank=0, world_size=1)
        model = torch.nn.Module()
        model.module = torch.nn.ModuleDict({"head": torch.nn.Linear(1, 1, bias=False)})
        model.head = torch.nn.Linear(1, 1, bias=False)
        got = sorted(get_model_state_dict(torch.nn.parallel.DistributedDataParallel(model)))
        dist.destroy_process_group()
    expected = sorted(model.state_dict())
    assert got == expected, f"got {got}, expected {expected}"
