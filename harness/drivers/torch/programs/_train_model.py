"""The model of the `train` suite, which the ranks and the twin share."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rankdiff_program import Case

from ._train_data import PADDING, drawn
from ._train_experts import Experts

Packed = dataclasses.make_dataclass("Packed", ["inner"])


class Gain(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weight


class Mixer(nn.Conv1d):  # type: ignore[misc]
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


def new_layer(case: Case) -> nn.Module:
    width = case["width"]

    class Layer(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.up = nn.Linear(width, width)
            if case["branch"]:
                self.other = nn.Linear(width, width)
            if case["model"] != "linear":
                self.norm = nn.LayerNorm(width) if case["model"] == "transformer" else Gain(width)
            if case["model"] == "experts":
                self.down: nn.Module = Experts(2 * case["dp"], width)
            elif case["model"] == "conv":
                self.down = Mixer(width, width, 2 * case["dp"], padding="same")
            elif case["model"] != "linear":
                self.down = nn.Linear(width, width)
            if case["model"] == "transformer":
                self.q, self.k, self.v, self.out = (nn.Linear(width, width) for _ in range(4))
            if case["counter"] == "extra":
                self.count = 0
            elif case["counter"]:
                self.register_buffer("count", torch.zeros(1))

        if case["counter"] == "extra":

            def get_extra_state(self) -> int:
                return self.count

            def set_extra_state(self, count: int) -> None:
                self.count = count

        def forward(self, x: Tensor, *route: Tensor) -> Tensor:
            if case["counter"] and self.training:
                self.count += 1
            if case["model"] == "linear":
                y = self.other(x) if case["branch"] and route[0][0] else self.up(x)
                return y.relu() if case["mixed"] else y.tanh()
            normed = self.norm(x)
            if case["model"] == "transformer":  # with heads of one element
                q, k, v = (part(normed).transpose(1, 2).unsqueeze(3) for part in (self.q, self.k, self.v))
                attended = F.scaled_dot_product_attention(q, k, v, is_causal=not case["context"])
                x = x + self.out(attended.squeeze(3).transpose(1, 2))
            y = self.other(normed) if case["branch"] and route[0][0] else self.up(normed)
            return x + self.down(y.relu() if case["mixed"] else y.tanh())

    return Layer()


def through(case: Case, layer: nn.Module, x: Tensor, carried: tuple[Tensor, ...]) -> Any:
    return layer(x, carried[0]) if case["branch"] else layer(x=x) if case["keywords"] else layer(x)


def new_embedding(case: Case) -> nn.Module:
    options: dict[str, Any] = {}
    if case["head"] == "padded":
        options["padding_idx"] = PADDING
    if case["head"] == "sparse":
        options["sparse"] = True
    return nn.Embedding(case["words"], case["width"], **options)


def new_stage(case: Case, index: int) -> nn.Module:
    """Its parameters have the names that they have in the whole model."""
    is_first, is_last = case["stages"] == 1 or index == 0, case["stages"] == 1 or index == case["stages"] - 1

    class Stage(nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            first = index * case["layers"] if case["stages"] > 1 else 0
            self.layers = nn.ModuleDict({str(first + i): new_layer(case) for i in range(case["layers"])})
            if case["head"] and is_first:
                self.embedding = new_embedding(case)
            if case["head"] and is_last:
                self.head = nn.Linear(case["width"], case["words"])

        def forward(self, x: Tensor, *carried: Tensor, **given: Tensor) -> Any:
            """`carried` goes from stage to stage: the route through the branches, and a skip connection."""
            if case["head"] and is_first:
                x = self.embedding(x)
            if case["keywords"] and is_first:
                x = x * given["gate"]
            if case["recompute"] == "reentrant" and not x.requires_grad:  # or no gradient would flow
                x = x.detach().requires_grad_()
            for layer in self.layers.values():
                if case["flow"] in ("ignored", "summed", "side"):
                    second = x
                x = through(case, layer, x, carried)
                if case["flow"] == "skip" and len(carried) == int(bool(case["branch"])):
                    carried = (*carried, x)
            if not is_last:
                return (x, *carried) if case["branch"] or case["flow"] == "skip" else x
            if case["sharing"] == "reused" and case["flow"] in ("single", "skip"):
                x = through(case, layer, x, carried)
            elif case["sharing"] == "reused":
                second = through(case, layer, x, carried)
            if case["flow"] == "skip":
                x = x + carried[-1]
            if case["flow"] == "side":
                self.kept = second
            if case["head"]:
                x = self.head(x)
            if not case["packing"]:
                return (x, second) if case["flow"] in ("ignored", "summed") else x
            inner = [(x, second) if case["flow"] in ("ignored", "summed") else x]
            return Packed(inner) if case["packing"] == "dataclass" else {"inner": inner}

        if case["between"] == "method":

            def generate(self, *inputs: Tensor, **given: Tensor) -> Any:
                return self.forward(*inputs, **given)

    return Stage()


def is_frozen(case: Case, index: int, name: str) -> bool:
    if case["frozen"] == "stage":
        return index == 0
    if case["frozen"] in ("first", "thawed"):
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


def thaw(case: Case, step: int, parameters: dict[str, Any]) -> None:
    if case["frozen"] == "thawed" and step >= 2:
        for parameter in parameters.values():
            parameter.requires_grad_()
