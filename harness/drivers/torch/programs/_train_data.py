"""The data and the loss of the `train` suite, which the ranks and the twin share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from rankdiff_program import Case

ROWS = 2  # of a microbatch
PADDING = 1  # the token, under head=padded


def drawn(numbers: Tensor, window: int, shape: Sequence[int]) -> Tensor:
    return numbers[(7 * window + torch.arange(math.prod(shape))) % len(numbers)].view(shape)


def microbatch(case: Case, numbers: Tensor, step: int, replica: int, index: int) -> list[Tensor]:
    """The inputs, and last the target. Under context parallelism, the replicas share one."""
    window = 2 * (step * 5 + (index if case["context"] else replica + index * case["dp"]))
    shape = (ROWS, case["length"]) if case["head"] else (ROWS, case["length"], case["width"])
    x, target = drawn(numbers, window, shape), drawn(numbers, window + 1, shape)
    if case["head"]:
        x, target = (x * 64).long() % case["words"], (target * 64).long() % case["words"]
    if case["head"] == "ignored":
        target[index % ROWS, 0] = -100
    if case["head"] == "padded":
        x[0, 0], target[1, 0], target[1, 1] = PADDING, PADDING, 0
    if case["mixed"] and case["style"] != "tensor":  # there, each rank may round its own part of a sum
        target[:, 0] *= 256  # a sum over the positions then needs more bits than bf16 has
    gates = [drawn(numbers, window + 3, (ROWS, 1, 1))] if case["keywords"] else []
    if not case["branch"]:
        return [x, *gates, target] if case["keywords"] else [x, target]
    if case["branch"] == "unused":
        route = 0
    else:
        route = (step if case["branch"] == "step" else replica if case["branch"] == "rank" else index) % 2
    routes = torch.full((ROWS,), route, device=x.device)
    return [x, routes, *gates, target] if case["keywords"] else [x, routes, target]


def output_of(case: Case, model: Any, batch: list[Tensor]) -> Any:
    return model(*batch[:-2], gate=batch[-2]) if case["keywords"] else model(*batch[:-1])


def cross_entropy(case: Case, logits: Tensor, target: Tensor) -> Tensor:
    options: dict[str, Any] = {}
    if case["head"] == "padded":
        options["ignore_index"] = PADDING
    if case["head"] == "weighted":
        options["weight"] = torch.arange(1, case["words"] + 1, dtype=logits.dtype, device=target.device)
    if case["head"] == "summed":
        options["reduction"] = "sum"
    loss = F.cross_entropy(logits.flatten(0, 1), target.flatten(), **options)
    return loss / 8 if case["head"] == "summed" else loss


def unpacked(case: Case, output: Any) -> Any:
    if not case["packing"]:
        return output
    return output.inner[0] if case["packing"] == "dataclass" else output["inner"][0]


def prediction_in(case: Case, output: Any) -> Tensor:
    return unpacked(case, output)[0] if case["flow"] in ("ignored", "summed") else unpacked(case, output)


def loss_of(case: Case, output: Any, target: Tensor) -> Tensor:
    y = prediction_in(case, output)
    if case["mixed"]:
        loss = (y.float() * target).sum()
    else:
        loss = cross_entropy(case, y, target) if case["head"] else F.mse_loss(y, target)
    return loss + unpacked(case, output)[1].square().mean() if case["flow"] == "summed" else loss
