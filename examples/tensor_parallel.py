"""Cases of your own: rankdiff run user --user-cases examples/tensor_parallel.py --build ... --build ..."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

import rankdiff


@rankdiff.case(meshes=[2, 4])
def training_steps(rank: int, mesh: Any, device: torch.device) -> dict[str, Any]:
    """Every rank starts from the same random state, and so has the same model and batches."""
    model = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4)).to(device)
    parallelize_module(model, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    losses = []
    for _ in range(3):
        batch, target = torch.randn(6, 8).to(device), torch.randn(6, 4).to(device)
        loss = torch.nn.functional.mse_loss(model(batch), target)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return {"losses": losses, "weights": {name: p.full_tensor() for name, p in model.named_parameters()}}


@rankdiff.case(mesh=3, expect=0 + 1 + 2)
def sum_of_ranks(rank: int, mesh: Any, device: torch.device) -> Any:
    """With an expectation, a case needs no second build."""
    total = torch.tensor(rank, device=device)
    dist.all_reduce(total, group=mesh.get_group())
    return total.item()
