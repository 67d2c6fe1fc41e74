"""The experts of the `train` suite: two on each rank, reached over all-to-all."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol
from torch import Tensor, nn
from torch.distributed.tensor import Shard, distribute_tensor

from rankdiff_program import Case


class Experts(nn.Module):  # type: ignore[misc]
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(count, width, width))

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(0, 1).unsqueeze(1)
        chosen = (tokens.detach().sum((1, 2)) * 997).round().long() % len(self.weight)
        if not hasattr(self.weight, "to_local"):
            return (tokens @ self.weight[chosen]).view_as(x)
        group, order = self.weight.device_mesh.get_group(), chosen.argsort(stable=True)
        sent = chosen.bincount(minlength=len(self.weight)).view(-1, 2)
        got = torch.empty_like(sent)
        dist.all_to_all_single(got, sent, group=group)
        going, coming = sent.sum(1).tolist(), got.sum(1).tolist()
        arrived = funcol.all_to_all_single_autograd(tokens[order], coming, going, group)
        own = torch.arange(2, device=x.device).repeat(len(got)).repeat_interleave(got.flatten())
        done = funcol.all_to_all_single_autograd(arrived @ self.weight.to_local()[own], going, coming, group)
        return done[order.argsort()].view_as(x)


def spread_experts(case: Case, stage: Any, mesh: Any) -> set[nn.Parameter]:
    """An expert sees the tokens of all replicas, so its gradient is a sum that no wrapper averages."""
    for layer in stage.layers.values():
        whole = layer.down.weight
        layer.down.weight = nn.Parameter(distribute_tensor(whole, mesh, [Shard(0)]), whole.requires_grad)
        if whole.requires_grad:
            layer.down.weight.register_hook(lambda gradient: gradient / case["dp"])
    return {layer.down.weight for layer in stage.layers.values()}
