"""The model, the data and the loss of the `train` suite, which the ranks and the twin share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankdiff_program import Case

ROWS = 2  # of a microbatch


def drawn(numbers: Tensor, window: int, shape: Sequence[int]) -> Tensor:
    return numbers[(7 * window + torch.arange(math.prod(shape))) % len(numbers)].view(shape)


class Gain(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weight


def new_layer(case: Case) -> nn.Module:
    width = case["width"]

    class Layer(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.up = nn.Linear(width, width)
            if case["branch"]:
                self.other = nn.Linear(width, width)
            if case["model"] != "linear":
                self.norm = Gain(width) if case["model"] == "mlp" else nn.LayerNorm(width)
                self.down = nn.Linear(width, width)
            if case["model"] == "transformer":
                self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
            if case["counter"]:
                self.register_buffer("count", torch.zeros(1))

        def forward(self, x: Tensor, *route: Tensor) -> Tensor:
            if case["counter"] and self.training:
                self.count.add_(1)
            if case["model"] == "linear":
                y = self.other(x) if case["branch"] and route[0][0] else self.up(x)
                return y.relu() if case["mixed"] else y.tanh()
            normed = self.norm(x)
            if case["model"] == "transformer":  # with heads of one element
                q, k, v = (part(normed).transpose(1, 2).unsqueeze(3) for part in (self.q, self.k, self.v))
                attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
                x = x + self.out(attended.squeeze(3).transpose(1, 2))
            y = self.other(normed) if case["branch"] and route[0][0] else self.up(normed)
            return x + self.down(y.relu() if case["mixed"] else y.tanh())

    return Layer()


def new_stage(case: Case, index: int) -> nn.Module:
    """Its parameters have the names that they have in the whole model."""
    is_first, is_last = case["stages"] == 1 or index == 0, case["stages"] == 1 or index == case["stages"] - 1

    class Stage(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            first = index * case["layers"] if case["stages"] > 1 else 0
            self.layers = nn.ModuleDict({str(first + i): new_layer(case) for i in range(case["layers"])})
            if case["head"] and is_first:
                self.embedding = nn.Embedding(case["words"], case["width"])
            if case["head"] and is_last:
                self.head = nn.Linear(case["width"], case["words"])

        def forward(self, x: Tensor, *carried: Tensor) -> Any:
            """`carried` goes from stage to stage: the route through the branches, and a skip connection."""
            if case["head"] and is_first:
                x = self.embedding(x)
            for layer in self.layers.values():
                if case["flow"] in ("ignored", "summed", "side"):
                    second = x
                x = layer(x, *carried[:1]) if case["branch"] else layer(x)
                if case["flow"] == "skip" and len(carried) == int(bool(case["branch"])):
                    carried = (*carried, x)
            if not is_last:
                return (x, *carried) if case["branch"] or case["flow"] == "skip" else x
            if case["sharing"] == "reused" and case["flow"] in ("single", "skip"):
                x = layer(x, *carried[:1]) if case["branch"] else layer(x)
            elif case["sharing"] == "reused":
                second = layer(x, *carried[:1]) if case["branch"] else layer(x)
            if case["flow"] == "skip":
                x = x + carried[-1]
            if case["flow"] == "side":
                self.kept = second
            if case["head"]:
                x = self.head(x)
            return (x, second) if case["flow"] in ("ignored", "summed") else x

    return Stage()


def is_frozen(case: Case, index: int, name: str) -> bool:
    if case["frozen"] == "stage":
        return index == 0
    if case["frozen"] == "first":
        return name.startswith(("embedding", "layers.0."))
    if case["frozen"] == "last":
        return name.startswith(("head", f"layers.{case['stages'] * case['layers'] - 1}."))
    return name.endswith("weight" if case["frozen"] == "weights" else "bias")


def filled_stage(case: Case, index: int, numbers: Tensor) -> nn.Module:
    stage = new_stage(case, index).to(numbers)
    for i, (name, parameter) in enumerate(stage.named_parameters()):
        parameter.data = drawn(numbers, i + 11 * index if case["stages"] > 1 else i, parameter.shape)
        if case["frozen"]:
            parameter.requires_grad_(not is_frozen(case, index, name))
    return stage


def tie(case: Case, stage: Any) -> None:
    if case["sharing"] == "tied":
        first, *_, last = stage.layers.values()
        last.up.weight = first.up.weight
        if case["head"]:
            stage.head.weight = stage.embedding.weight


def microbatch(case: Case, numbers: Tensor, step: int, replica: int, index: int) -> list[Tensor]:
    """The inputs, and last the target."""
    window = 2 * (step * 5 + replica + index * case["dp"])
    shape = (ROWS, case["length"]) if case["head"] else (ROWS, case["length"], case["width"])
    x, target = drawn(numbers, window, shape), drawn(numbers, window + 1, shape)
    if case["head"]:
        x, target = (x * 64).long() % case["words"], (target * 64).long() % case["words"]
    if case["head"] == "ignored":
        target[index % ROWS, 0] = -100
    if case["mixed"] and case["style"] != "tensor":  # there, each rank may round its own part of a sum
        target[:, 0] *= 256  # a sum over the positions then needs more bits than bf16 has
    if not case["branch"]:
        return [x, target]
    if case["branch"] == "unused":
        route = 0
    else:
        route = (step if case["branch"] == "step" else replica if case["branch"] == "rank" else index) % 2
    return [x, torch.full((ROWS,), route, device=x.device), target]


def loss_of(case: Case, output: Any, target: Tensor) -> Tensor:
    y = output[0] if case["flow"] in ("ignored", "summed") else output
    if case["mixed"]:
        loss = (y.float() * target).sum()
    else:
        loss = F.cross_entropy(y.flatten(0, 1), target.flatten()) if case["head"] else F.mse_loss(y, target)
    return loss + output[1].square().mean() if case["flow"] == "summed" else loss


def new_optimizer(case: Case, parameters: Any, is_twin: bool) -> Any:
    options: dict[str, Any] = {"lr": 0.125}
    if case["optimizer"] == "momentum":
        options["momentum"] = 0.5
    if case["optimizer"] == "adam":
        options["eps"] = 2**-10  # a smaller one would blow up the rounding errors of small gradients
    if case["kernel"] != "loop" and not is_twin:
        options[case["kernel"]] = True
    if case["wrapper"] == "zero" and not is_twin:
        from torch.distributed.optim import ZeroRedundancyOptimizer

        kind = torch.optim.Adam if case["optimizer"] == "adam" else torch.optim.SGD
        return ZeroRedundancyOptimizer(parameters, kind, **options)
    if case["optimizer"] == "adam":
        return torch.optim.Adam(parameters, **options)
    return torch.optim.SGD(parameters, **options)
