"""Fused SGD with momentum fails if a parameter gets its first gradient later than another.

Exits with 1 if the build has the defect, and then prints:
    but got NoneType
"""

import torch
from torch import nn


def layer() -> nn.Module:
    """It multiplies by a weight of 1."""
    linear = nn.Linear(1, 1, bias=False)
    nn.init.ones_(linear.weight)
    return linear


early, late = layer(), layer()
optimizer = torch.optim.SGD([early.weight, late.weight], momentum=0.5, fused=True)
early(torch.ones(1)).sum().backward()
optimizer.step()
late(early(torch.ones(1))).sum().backward()
optimizer.step()
