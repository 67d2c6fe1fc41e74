"""What both sides of a parity case start from: the same weights and batches, and no randomness."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import nn

from rankdiff import Training
from rankdiff_program import CannotJudgeError
from rankdiff_recording import tensors_in

DROPOUTS = ("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout")
CONVERSIONS = {"f64": "double", "f32": "float", "bf16": "bfloat16"}
SPREAD_OF_CONSTANTS = 0.02
Tensors = dict[str, torch.Tensor]


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.manual_seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed)


@functools.cache
def turn_off_dropout() -> None:
    """No two ways to split a model draw the same masks. The ranks run nothing after this case."""
    functional: Any = nn.functional
    attention = functional.scaled_dot_product_attention

    def identity(input: torch.Tensor, *_: Any, **_named: Any) -> torch.Tensor:
        return input

    def attention_without_dropout(*arguments: Any, dropout_p: float = 0, **named: Any) -> Any:
        return attention(*arguments[:4], *([0.0] if arguments[4:] else []), *arguments[5:], **named)

    for name in DROPOUTS:
        setattr(functional, name, identity)
    functional.scaled_dot_product_attention = attention_without_dropout


def with_each_tensor(batch: Any, change: Callable[[torch.Tensor], Any]) -> Any:
    if isinstance(batch, Mapping):
        return {key: with_each_tensor(item, change) for key, item in batch.items()}
    if isinstance(batch, (list, tuple)):
        items = [with_each_tensor(item, change) for item in batch]
        return getattr(batch, "_make", type(batch))(items)
    return change(batch) if isinstance(batch, torch.Tensor) else batch


def state_of(model: nn.Module) -> Tensors:
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}


def new_model(training: Training) -> nn.Module:
    seed_all(0)
    model = training.model()
    if not isinstance(model, nn.Module):
        raise TypeError(f"model() must return an nn.Module, not a {type(model).__name__}")
    if any(tensor.is_meta or hasattr(tensor, "placements") for tensor in state_of(model).values()):
        raise ValueError("model() must return a whole model with weights, not a meta or a sharded one")
    return model


def save_start(training: Training, file: Path) -> None:
    """A parameter that starts as a constant hides mistakes: a bias of 0 can be added any number of times."""
    model = new_model(training)
    batches = [with_each_tensor(training.batch(), torch.Tensor.cpu) for _ in range(training.steps)]
    for parameter in model.parameters():
        if parameter.requires_grad and parameter.is_floating_point() and parameter.unique().numel() == 1:
            parameter.data.add_(torch.randn_like(parameter), alpha=SPREAD_OF_CONSTANTS)
    torch.save(({name: tensor.detach().cpu() for name, tensor in state_of(model).items()}, batches), file)


def load_start(training: Training, file: Path, dtype: str, device: torch.device) -> tuple[nn.Module, Any]:
    """`dtype` is "own" to leave the types as they are."""
    model = new_model(training)
    state, batches = torch.load(file, weights_only=False, mmap=True)
    with torch.no_grad():
        for name, tensor in state_of(model).items():
            tensor.copy_(state[name])

    def converted(value: Any) -> Any:
        is_kept = dtype == "own" or (isinstance(value, torch.Tensor) and not value.is_floating_point())
        return (value if is_kept else getattr(value, CONVERSIONS[dtype])()).to(device)

    turn_off_dropout()
    return converted(model), with_each_tensor(batches, converted)


def hold_statistics(model: nn.Module, training: Training) -> bool:
    """Those of BatchNorm are each rank's own, so they are no part of what a split batch must keep."""

    def hold(norm: nn.Module, _inputs: Any) -> None:
        norm.training = False

    norms = [module for module in model.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm)]
    for norm in norms if training.data else ():
        if norm.running_mean is None and not isinstance(norm, nn.SyncBatchNorm):
            raise CannotJudgeError("a BatchNorm has no running statistics; turn on track_running_stats")
        norm.register_forward_pre_hook(hold)  # the loss may call train()
    return bool(norms and training.data)


def part_of(batch: Any, index: int, count: int) -> Any:
    """A tensor with one row, beside others with more, is for all samples."""
    rows = max((len(tensor) for _, tensor in tensors_in(batch) if tensor.ndim), default=0)
    if count > 1 and rows == 0:  # every rank would train on all of it, and agree without any reduction
        raise TypeError("to be split, batch() must return a tensor, or a tuple, list or dict of tensors")

    def part(tensor: torch.Tensor) -> torch.Tensor:
        if count == 1 or tensor.ndim == 0 or len(tensor) == 1 < rows:
            return tensor
        if len(tensor) % count:
            raise ValueError(f"a batch of {len(tensor)} cannot be split evenly over {count} ranks")
        return tensor.chunk(count)[index].clone()

    return with_each_tensor(batch, part)
