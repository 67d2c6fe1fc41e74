"""How small an error a parity case sees: a Llama in which one layer's output is a little too large.

In the 16-bit cases the error is made only in that type, or the trial in f32 would find it.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from parity_models import MODELS, VOCABULARY, mean_loss, seeded
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

import rankdiff

# The type of the model, the type in which it computes, and the errors in parts per million.
LADDERS = {
    "f32": (torch.float32, torch.float32, [5, 10, 20, 50, 100]),
    "f16": (torch.float16, torch.float16, [5000, 10000, 20000, 50000]),
    "bf16": (torch.bfloat16, torch.bfloat16, [20000, 50000, 100000, 200000]),
    "mixed": (torch.float32, torch.bfloat16, [20000, 50000, 100000, 200000]),
}


def add_scaled(name: str, stored: torch.dtype, computed: torch.dtype, error: int) -> None:
    def too_large(_module: Any, _inputs: Any, output: torch.Tensor) -> torch.Tensor:
        return output * (1 + error / 1e6) if output.dtype == computed else output

    def function(model: Any, mesh: Any) -> Any:
        model.model.layers[0].mlp.down_proj.register_forward_hook(too_large)
        policy = MixedPrecisionPolicy(None if stored == computed else computed)
        return fully_shard(model, mesh=mesh, mp_policy=policy)

    function.__name__ = f"scaled_{name}_{error}"
    rankdiff.parity(
        data=0,
        model=functools.partial(seeded, 0, MODELS["llama"], stored),
        batch=lambda: torch.randint(VOCABULARY, (4, 16)),
        loss=mean_loss,
    )(function)


for type_name, (model_type, compute_type, errors) in LADDERS.items():
    for parts in errors:
        add_scaled(type_name, model_type, compute_type, parts)
