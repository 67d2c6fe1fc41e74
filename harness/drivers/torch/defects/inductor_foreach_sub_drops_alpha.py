"""Inductor ignores the alpha of _foreach_sub_, on plain tensors too.

Exits with 1 if the build has the defect, and then prints:
    wrong result: -1.0, not -2.0
"""

import torch

if __name__ == "__main__":
    x = torch.zeros(1)
    step = torch.compile(lambda x, y: torch._foreach_sub_([x], [y], alpha=2), options={"compile_threads": 1})
    step(x, torch.ones(1))
    assert x.item() == -2.0, f"wrong result: {x.item()}, not -2.0"
