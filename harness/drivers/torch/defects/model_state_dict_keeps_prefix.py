"""get_model_state_dict keeps _orig_mod in the keys of a compiled module that is wrapped again.

Exits with 1 if the build has the defect, and then prints:
    got ['_orig_mod.weight'], expected ['weight']
"""

import torch
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper
from torch.distributed.checkpoint.state_dict import get_model_state_dict

if __name__ == "__main__":
    model = checkpoint_wrapper(torch.compile(torch.nn.Linear(1, 1, bias=False), backend="eager"))
    got = list(get_model_state_dict(model))
    expected = ["weight"]
    assert got == expected, f"got {got}, expected {expected}"
