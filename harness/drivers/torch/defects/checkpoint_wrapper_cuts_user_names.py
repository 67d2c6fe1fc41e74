"""checkpoint_wrapper's named_parameters garbles a name that ends in _checkpoint_wrapped_module.

Exits with 1 if the build has the defect, and then prints:
    got ['myweight'], expected ['my_checkpoint_wrapped_module.weight']
"""

import torch
from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper

if __name__ == "__main__":
    model = torch.nn.ModuleDict({"my_checkpoint_wrapped_module": torch.nn.Linear(1, 1, bias=False)})
    expected = [name for name, _ in model.named_parameters()]
    got = [name for name, _ in checkpoint_wrapper(model).named_parameters()]
    assert got == expected, f"got {got}, expected {expected}"
