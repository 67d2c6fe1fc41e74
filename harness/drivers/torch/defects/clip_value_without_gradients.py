"""clip_grad_value_ fails if no parameter has a gradient, as on the rank of a frozen stage.

Exits with 1 if the build has the defect, and then prints:
    nested_tensorlist[0]
"""

from torch import nn

model = nn.Linear(1, 1).requires_grad_(False)
nn.utils.clip_grad_norm_(model.parameters(), 1)
nn.utils.clip_grad_value_(model.parameters(), 1)
