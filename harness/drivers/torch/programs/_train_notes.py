"""What the ranks and the twin of the `train` suite report: tensors, by step, kind and name."""

from __future__ import annotations

import re
from typing import Any

import torch

from rankdiff_program import Case

Observed = dict[str, torch.Tensor]

STATES = {"sgd": (), "momentum": ("momentum_buffer",), "adam": ("exp_avg", "exp_avg_sq")}


def note(case: Case, observed: Observed, step: int, kind: str, tensors: dict[str, Any]) -> None:
    for name, tensor in tensors.items():
        if case["recompute"] == "wrapper":
            name = name.replace("_checkpoint_wrapped_module.", "")
        if case["option"] == "traced":
            name = re.sub(r"^[\d.]+|@\d+", "", name)  # the stage, and the count of a module's calls
        if case["head"] == "sparse" and tensor is not None and tensor.is_sparse:
            tensor = tensor.to_dense()
        if tensor is not None:
            observed[f"/step {step}/{kind}/{name}"] = tensor.detach().clone()


def note_state(case: Case, observed: Observed, step: int, parameters: dict[str, Any], state: Any) -> None:
    """FSDP1 keeps it flat, so there it shows only in the parameters."""
    if case["wrapper"] != "fsdp1":
        maxima = ("max_exp_avg_sq",) if case["optimizer"] == "adam" and case["variant"] else ()
        for kind in STATES[case["optimizer"]] + maxima:
            note(
                case,
                observed,
                step,
                kind,
                {name: state.get(p, {}).get(kind) for name, p in parameters.items()},
            )


def counts_in(stage: Any, numbers: torch.Tensor) -> dict[str, torch.Tensor]:
    return {f"layers.{i}.count": numbers.new_zeros(1) + layer.count for i, layer in stage.layers.items()}
