"""The `float8_linear` suite: one torchao Float8Linear, forward and backward."""

from __future__ import annotations

import dataclasses
from typing import Any

import torch

from rankdiff_program import Case, Results

from ._dtypes import dtype
from ._meshes import first_ranks


def float8_config(case: Case) -> Any:
    from torchao.float8 import CastConfig, Float8LinearConfig, ScalingType

    config = Float8LinearConfig.from_recipe_name(case["recipe"])
    changes: dict[str, Any] = {}
    if case["emulate"]:
        changes["emulate"] = True
    if case["pad"]:
        changes["pad_inner_dim"] = True
    if case["fp8_comm"] and case["parallel"] == "fsdp":
        changes["enable_fsdp_float8_all_gather"] = True
    for slot in case["disabled_slots"]:
        name = f"cast_config_{slot}"
        changes[name] = CastConfig(ScalingType.DISABLED, target_dtype=getattr(config, name).target_dtype)
    return dataclasses.replace(config, **changes)


def make_linear(case: Case, weight: torch.Tensor, bias: torch.Tensor) -> torch.nn.Linear:
    linear = torch.nn.Linear(case["shape"][1], case["shape"][2], bias=False)
    linear.weight = torch.nn.Parameter(weight)
    if case["bias"]:
        linear.bias = torch.nn.Parameter(bias)
    return linear


def parallel_style(case: Case) -> Any:
    if case["fp8_comm"]:
        from torchao.float8.float8_tensor_parallel import Float8ColwiseParallel, Float8RowwiseParallel

        return Float8ColwiseParallel if case["parallel"] == "colwise" else Float8RowwiseParallel
    from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel

    return ColwiseParallel if case["parallel"] == "colwise" else RowwiseParallel


def parallelize(case: Case, layer: torch.nn.Module, mesh: Any) -> None:
    if case["parallel"] == "fsdp":
        from torch.distributed.fsdp import fully_shard

        fully_shard(layer, mesh=mesh)
    else:
        from torch.distributed.tensor import Shard
        from torch.distributed.tensor.parallel import parallelize_module

        options = {"input_layouts": Shard(0)} if case["sequence"] else {}
        parallelize_module(layer, mesh, parallel_style(case)(**options))


def forward(case: Case, layer: torch.nn.Module, input: torch.Tensor, device: torch.device) -> torch.Tensor:
    if not case["autocast"]:
        return layer(input)
    if device.type == "cuda":
        with torch.autocast("cuda", dtype(case["autocast"])):
            return layer(input)
    torch.set_autocast_dtype("cuda", dtype(case["autocast"]))
    torch.set_autocast_enabled("cuda", True)  # the layer reads CUDA's state, also on the CPU
    try:
        with torch.autocast(device.type, dtype(case["autocast"])):
            return layer(input)
    finally:
        torch.set_autocast_enabled("cuda", False)


def run(
    case: Case,
    world: int,
    device: torch.device,
    input: torch.Tensor,
    scale: torch.Tensor,
    weight: torch.Tensor,
    bias: torch.Tensor,
    gradient: torch.Tensor,
) -> Results:
    if case["saturate"]:
        from torchao.float8.float8_training_tensor import hp_tensor_and_scale_to_float8

        output = hp_tensor_and_scale_to_float8(input, scale, dtype(case["saturate"]))._data
        return locals()
    from torchao.float8 import convert_to_float8_training

    if case["parallel"]:
        mesh = first_ranks(device.type, world)
    config = float8_config(case)
    layer = make_linear(case, weight, bias)
    layer = convert_to_float8_training(layer, config=config)
    if case["parallel"]:
        parallelize(case, layer, mesh)
    if case["compile"]:
        torch.compiler.reset()
        options = {"options": {"compile_threads": 1}} if case["compile"] == "inductor" else {}
        layer.compile(backend=case["compile"], fullgraph=True, **options)
    input.requires_grad_()
    output = forward(case, layer, input, device)
    output.backward(gradient)
    input_grad, weight_grad = input.grad, layer.weight.grad
    if case["bias"]:
        bias_grad = layer.bias.grad
    if case["compares_with_linear"]:
        linear = make_linear(case, weight, bias)
        linear_output = forward(case, linear, input, device)
        grads = torch.autograd.grad(linear_output, (input, *linear.parameters()), gradient)
        linear_input_grad, linear_weight_grad = grads[:2]
        if case["bias"]:
            linear_bias_grad = grads[2]
    return locals()
