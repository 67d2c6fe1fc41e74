"""get_model_state_dict fails on a submodule whose name ends in _checkpoint_wrapped_module.

Exits with 1 if the build has the defect, and then prints:
    An unexpected key, my_checkpoint_wrapped_module.weight, exists. FQN is myweight
"""

import torch
from torch.distributed.checkpoint.state_dict import get_model_state_dict

if __name__ == "__main__":
    model = torch.nn.ModuleDict({"my_checkpoint_wrapped_module": torch.nn.Linear(1, 1, bias=False)})
    got = list(get_model_state_dict(model))
    expected = ["my_checkpoint_wrapped_module.weight"]
    assert got == expected, f"got {got}, expected {expected}"
