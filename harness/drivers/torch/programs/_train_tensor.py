"""The tensor, sequence and context parallelism of the `train` suite."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_module
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    PrepareModuleInput,
    PrepareModuleOutput,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)

from rankdiff_program import Case


def split_block(case: Case, layer: nn.Module, mesh: Any) -> None:
    inner = {"input_layouts": Shard(1)} if case["style"] == "sequence" else {}
    plan: dict[str, Any] = {"up": ColwiseParallel(use_local_output=False, **inner)}
    if case["branch"]:
        plan["other"] = ColwiseParallel(use_local_output=False, **inner)
    if case["model"] == "transformer":
        plan["[qkv]"] = ColwiseParallel(**inner)
    parallelize_module(layer, mesh, plan)
    for name in ("down", "out") if case["model"] == "transformer" else ("down",):
        if case["style"] == "sequence":
            scattering = RowwiseParallel(output_layouts=Shard(1), use_local_output=False)
            gathering = PrepareModuleOutput(output_layouts=Shard(1), desired_output_layouts=Replicate())
            parallelize_module(parallelize_module(getattr(layer, name), mesh, scattering), mesh, gathering)
        else:
            parallelize_module(getattr(layer, name), mesh, RowwiseParallel())
    if case["style"] == "sequence" and case["plan"] == "other":  # it takes the shards as plain tensors
        cutting = PrepareModuleInput(
            input_layouts=Replicate(), desired_input_layouts=Shard(1), use_local_output=True
        )
    elif case["style"] == "sequence":
        cutting = PrepareModuleInput(input_layouts=Replicate(), desired_input_layouts=Shard(1))
    if case["style"] == "sequence":
        parallelize_module(parallelize_module(layer.norm, mesh, cutting), mesh, SequenceParallel())
    else:
        distribute_module(layer.norm, mesh, input_fn=lambda _, xs, mesh: DTensor.from_local(xs[0], mesh))


def split_linear(case: Case, layer: nn.Module, mesh: Any, by_rows: bool) -> None:
    rows, columns = RowwiseParallel(input_layouts=Replicate()), ColwiseParallel(output_layouts=Replicate())
    if case["plan"] == "other" and not case["branch"]:
        from torch.distributed.tensor.parallel import PrepareModuleInputOutput

        options: dict[str, Any] = {}
        if case["keywords"]:
            options["input_kwarg_layouts"] = {"x": Replicate()}
            options["desired_input_kwarg_layouts"] = {"x": Shard(0)}
        else:
            options["input_layouts"] = Replicate()
            options["desired_input_layouts"] = Shard(0)
        by_samples = PrepareModuleInputOutput(
            **options, output_layouts=Shard(0), desired_output_layouts=Replicate()
        )
        parallelize_module(layer, mesh, by_samples)
        rows = RowwiseParallel(input_layouts=Shard(0), output_layouts=Shard(0), use_local_output=False)
        columns = ColwiseParallel(input_layouts=Shard(0), output_layouts=Shard(0), use_local_output=False)
    parallelize_module(layer, mesh, {"*": rows if by_rows else columns})


def split_tensors(case: Case, stage: Any, mesh: Any, is_turned: bool) -> None:
    """Every parameter becomes a DTensor. Between the layers, each rank has the whole activation."""
    for i, layer in enumerate(stage.layers.values()):
        if case["model"] == "linear":
            split_linear(case, layer, mesh, i % 2 != is_turned)
        else:
            split_block(case, layer, mesh)
    rows, columns = RowwiseParallel(input_layouts=Replicate()), ColwiseParallel(output_layouts=Replicate())
    if case["head"] and hasattr(stage, "embedding"):
        parallelize_module(stage.embedding, mesh, columns if case["plan"] == "other" else rows)
    if case["loss_parallel"]:
        parallelize_module(stage.head, mesh, ColwiseParallel(use_local_output=False))
    elif case["head"] and hasattr(stage, "head"):
        parallelize_module(stage.head, mesh, rows if case["plan"] == "other" else columns)


def plain_attention() -> Any:
    """Without a GPU, no other kernel takes a split sequence."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    return sdpa_kernel(SDPBackend.MATH)


def split_context(batch: list[torch.Tensor], mesh: Any) -> Any:
    from torch.distributed.tensor.experimental import context_parallel

    return context_parallel(mesh, buffers=[batch[0], batch[-1]], buffer_seq_dims=[1, 1])
