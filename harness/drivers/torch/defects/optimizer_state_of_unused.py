"""An optimizer's state cannot be loaded if a parameter has never had a gradient.

Exits with 1 if the build has the defect, and then prints:
    2 of 2 loads failed
"""

import tempfile

import torch
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict, set_optimizer_state_dict


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


model = nn.ModuleList([layer(), layer()])
optimizer = torch.optim.Adam(model.parameters())
model[0](torch.ones(1)).sum().backward()
optimizer.step()
optimizer.zero_grad()
saved = get_optimizer_state_dict(model, optimizer)
errors = []
try:
    set_optimizer_state_dict(model, torch.optim.Adam(model.parameters()), saved)
except (RuntimeError, KeyError) as error:
    errors.append(str(error))
with tempfile.TemporaryDirectory() as folder:
    dcp.save(saved, checkpoint_id=folder)
    try:
        dcp.load(get_optimizer_state_dict(model, torch.optim.Adam(model.parameters())), checkpoint_id=folder)
    except dcp.CheckpointException as error:
        errors.append(str(error))
assert not errors, f"{len(errors)} of 2 loads failed: {errors}"
