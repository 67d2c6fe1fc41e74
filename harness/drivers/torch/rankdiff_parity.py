"""The two sides of a parity case: the whole model with its noise floor, and the parallelised one."""

from __future__ import annotations

import functools
import gc
import math
from pathlib import Path
from typing import Any

import torch
from torch import nn

from rankdiff import Training, UserCase
from rankdiff_layers import WholeNames, asks_for_16_bits, ties_among
from rankdiff_program import CannotJudgeError
from rankdiff_recording import Recording
from rankdiff_start import Tensors, hold_statistics, load_start, part_of, save_start, seed_all

# What a side says beside its tensors. harness/judge/parity/account.h describes the fields.
Account = dict[str, Any]

NUDGED_RUNS = 3
MASKED = 1e30  # a number beyond this stands for an infinity


def size_of(tensor: torch.Tensor) -> float:
    values = tensor.double()
    if (size := float(values.norm())) < MASKED:
        return size
    return float(values.where(values.abs() < MASKED, 0).norm())


def distances(one: Tensors, other: Tensors) -> dict[str, float]:
    return {
        key: size_of(tensor.to(torch.float64, copy=True).sub_(other[key].double()))
        for key, tensor in one.items()
        if key in other and other[key].shape == tensor.shape
    }


def unit_of(dtype: torch.dtype) -> float:
    """A model in f64 often has parts in f32, so it is held to no more than that."""
    return float(max(torch.finfo(dtype).eps, torch.finfo(torch.float32).eps))


def require_no_randomness(first: Tensors, again: Tensors) -> None:
    for key, distance in distances(first, again).items():
        _, step, kind, name = key.split("/", 3)
        tensor = first[key]
        allowed = unit_of(tensor.dtype) * size_of(tensor) if tensor.is_floating_point() else 0
        if step == "1" and kind in ("output", "loss") and distance > allowed:
            raise CannotJudgeError(
                f"{name} gives other values each time, even with dropout off; "
                "turn off what draws random numbers there"
            )


class WholeModel:
    def __init__(self, training: Training, file: Path, device: torch.device) -> None:
        self.training, self.file, self.device = training, file, device
        self.holds_statistics = False

    def train(self, dtype: str, seed: int = 0, nudged: bool = False) -> Recording:
        gc.collect()  # the hooks of the last model refer to it, with all its tensors
        model, batches = load_start(self.training, self.file, dtype, self.device)
        self.holds_statistics = hold_statistics(model, self.training)
        seed_all(seed)
        with torch.no_grad():
            for weight in filter(torch.is_floating_point, model.parameters() if nudged else ()):
                error = torch.randn_like(weight, dtype=torch.float64) * unit_of(weight.dtype) / 4
                weight.copy_(weight.double() * (1 + error))
        recording = Recording(WholeNames(model), model, is_whole=True)
        recording.train(self.training, batches)
        return recording


def run_whole(case: UserCase, file: Path, dtype: str, device: torch.device) -> tuple[Tensors, Account]:
    """U4: the floor of a tensor is how far it moves when the weights move by as much as rounding would."""
    assert case.training is not None
    if not file.exists():
        save_start(case.training, file)
    whole = WholeModel(case.training, file, device)
    first = whole.train(dtype)
    for key, tensor in first.tensors.items():
        _, step, kind, name = key.split("/", 3)
        if kind in ("loss", "gradient", "parameter") and not tensor.isfinite().all():
            raise FloatingPointError(f"in step {step}, the {kind} of {name} is NaN or infinite")
    again = whole.train(dtype, seed=1).tensors
    require_no_randomness(first.tensors, again)
    floors = distances(first.tensors, again)
    repeats = not any(floors.values())
    for seed in range(NUDGED_RUNS):
        again = whole.train(dtype, seed, nudged=True).tensors
        for key, distance in distances(first.tensors, again).items():
            floors[key] = max(floors.get(key, 0), distance)
    return first.tensors, {
        "floors": floors,
        "sources": first.sources,
        "ties": ties_among(first.parameters),
        "repeats": repeats,
        "holds_statistics": whole.holds_statistics,
    }


def run_whole_in_16_bits(case: UserCase, file: Path, dtype: str, device: torch.device) -> Account:
    """The floors for ranks that use mixed precision: how far the whole model moves when it is cast."""
    assert case.training is not None
    whole = WholeModel(case.training, file, device)
    first = whole.train(dtype).tensors
    floors: dict[str, float] = {}
    for seed in range(NUDGED_RUNS):
        for key, distance in distances(first, whole.train("bf16", seed, nudged=seed > 0).tensors).items():
            floors[key] = max(floors.get(key, 0), distance)
    return {"floors": floors}


def run_parallel(
    case: UserCase, file: Path, dtype: str, device: torch.device, mesh: Any
) -> tuple[Tensors, Account]:
    assert case.training is not None
    dims = case.training.data_dims(mesh.mesh_dim_names or ())
    index = functools.reduce(
        lambda before, dim: before * mesh.size(dim) + mesh.get_coordinate()[dim], dims, 0
    )
    model, batches = load_start(case.training, file, dtype, device)
    names = WholeNames(model)
    made = case.function(model, mesh)
    if not isinstance(made, nn.Module) and made is not None:
        raise TypeError(f"{case.function.__name__} must return the model, not a {type(made).__name__}")
    model = model if made is None else made
    hold_statistics(model, case.training)
    seed_all(0)
    recording = Recording(names, model, is_whole=False)
    recording.train(case.training, [part_of(b, index, math.prod(map(mesh.size, dims))) for b in batches])
    return recording.tensors, {
        "ties": ties_among(recording.parameters),
        "data": dims,
        "mesh_names": mesh.mesh_dim_names or [],
        "asks_for_16_bits": asks_for_16_bits(model),
    }
