"""Reading the state of a new Adam changes its first update.

Exits with 1 if the build has the defect, and then prints:
    got 0.256
"""

import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


model = layer()
optimizer = torch.optim.Adam(model.parameters(), lr=1)
get_optimizer_state_dict(model, optimizer)
model(torch.ones(1)).sum().backward()
optimizer.step()
got = round(model.weight.item(), 3)
assert got == 0, f"got {got}, expected 0"
