"""load_sharded_optimizer_state_dict fails if the model has extra state that is no tensor.

Exits with 1 if the build has the defect, and then prints:
    'int' object has no attribute 'size'
"""

import os
import tempfile

import torch
import torch.distributed.checkpoint as dcp
from torch import nn


class Layer(nn.Linear):  # type: ignore[misc]
    def get_extra_state(self) -> int:
        return 1


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
with tempfile.TemporaryDirectory() as folder:
    dcp.save({"optimizer": {"state": {"weight": {"step": torch.ones(())}}}}, checkpoint_id=folder)
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=0, world_size=1)
    dcp.load_sharded_optimizer_state_dict(Layer(1, 1).state_dict(), "optimizer", dcp.FileSystemReader(folder))
