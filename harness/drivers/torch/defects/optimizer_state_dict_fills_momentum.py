"""Reading the state of a new SGD with momentum and weight decay changes its first update.

Exits with 1 if the build has the defect, and then prints:
    got -1.5
"""

import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict

model = nn.Linear(1, 1, bias=False)
nn.init.ones_(model.weight)
optimizer = torch.optim.SGD(model.parameters(), lr=1, momentum=0.5, weight_decay=1)
get_optimizer_state_dict(model, optimizer)
model(torch.ones(1)).sum().backward()
optimizer.step()
got = model.weight.item()
assert got == -1, f"got {got}, expected -1"
