"""Faults in the casts and in torchao's fp8 layer."""

from __future__ import annotations

from typing import Any

import torch

from planting import Call, Fault, flush_subnormals, nudge, result

TO = (torch.Tensor, "to")
SCALE = ("torchao.float8.float8_utils", "amax_to_scale")
AMAX = ("torchao.float8.float8_utils", "tensor_to_amax")
DYNAMIC_CAST = ("torchao.float8.float8_linear", "hp_tensor_to_float8_dynamic")
SATURATE = ("torchao.float8.float8_training_tensor", "to_fp8_saturated")
ONE_RANK = "float8_linear/world=1"

stock_to = torch.Tensor.to


def casts(call: Call, source: torch.dtype, target: torch.dtype) -> bool:
    return bool(call.first.dtype == source and call.args[1:] == (target,))


def ties_away(values: torch.Tensor) -> torch.Tensor:
    """Moves each value one step away from zero, which only a tie notices."""
    return torch.where(values == 0, values, torch.nextafter(values, values * 2))


def without_subnormals(call: Call) -> Any:
    wide = stock_to(call.run(), torch.float32)
    dtype = call.args[1]
    return stock_to(wide.where(wide.abs() >= torch.finfo(dtype).tiny, wide * 0), dtype)


def local_amax(call: Call) -> Any:
    amax = call.run()
    return type(amax).from_local(amax._local_tensor, amax.device_mesh)


def with_flushed_input(call: Call) -> Any:
    flushed = call.first.clone()
    flush_subnormals(flushed)
    return stock_to(flushed, call.args[1])


FAULTS = [
    Fault(
        "cast_e5m2_ties_away",
        "rounding",
        TO,
        lambda c: casts(c, torch.float32, torch.float8_e5m2),
        lambda c: stock_to(ties_away(c.first), c.args[1]),
        "cast/to=e5m2 + from=f32/input=1.125",
    ),
    Fault(
        "cast_f64_to_bf16_rounds_via_f16",
        "rounding",
        TO,
        lambda c: casts(c, torch.float64, torch.bfloat16),
        lambda c: stock_to(c.first.where(c.first.abs() > 2, c.first.half().double()), c.args[1]),
        "cast/from=f64/to=bf16 + input=1.004",
    ),
    Fault(
        "cast_fnuz_flushes_subnormals",
        "subnormals",
        TO,
        lambda c: casts(c, torch.bfloat16, torch.float8_e4m3fnuz),
        without_subnormals,
        "cast/to=e4m3fnuz + from=bf16/input=0.001",
    ),
    Fault(
        "cast_f16_input_flushed",
        "subnormals",
        TO,
        lambda c: casts(c, torch.float16, torch.float32),
        with_flushed_input,
        "cast/from=f16/to=f32 + input=1e-6",
    ),
    Fault(
        "cast_strided_second_element",
        "layout",
        TO,
        lambda c: casts(c, torch.float8_e4m3fn, torch.float16) and not c.first.is_contiguous(),
        result(lambda t: t[1:2].zero_()),
        "cast/from=e4m3fn/to=f16 + layout=strided/count=4",
    ),
    Fault(
        "fp8_scale_one_step_off",
        "scale",
        SCALE,
        lambda c: not c.round_scales_to_power_of_2,
        result(nudge),
        f"{ONE_RANK}/recipe=tensorwise + values=monomial/emulate=1",
    ),
    Fault(
        "fp8_scale_not_a_power_of_two",
        "scale",
        SCALE,
        lambda c: c.round_scales_to_power_of_2,
        lambda c: c.run(round_scales_to_power_of_2=False),
        f"{ONE_RANK}/recipe=rowwise + values=monomial",
    ),
    Fault(
        "fp8_scale_clamps_amax_too_high",
        "scale",
        SCALE,
        lambda c: True,
        lambda c: c.run(amax=c.amax.float().clamp(min=1e-8)),
        f"{ONE_RANK}/amax=tiny + emulate=1",
    ),
    Fault(
        "fp8_amax_not_reduced",
        "scale",
        AMAX,
        lambda c: hasattr(c.first, "placements") and c.axiswise_dim is None,
        local_amax,
        "float8_linear/world=2/recipe=tensorwise + parallel=colwise/values=monomial",
    ),
    Fault(
        "fp8_axis_whole_tensor",
        "axis",
        AMAX,
        lambda c: c.axiswise_dim == 0,
        lambda c: torch.ones_like(c.run()) * c.first.abs().max(),
        f"{ONE_RANK}/recipe=rowwise + values=monomial",
    ),
    Fault(
        "fp8_axis_of_neighbouring_row",
        "axis",
        AMAX,
        lambda c: c.axiswise_dim == -1,
        lambda c: torch.maximum(c.run(), c.run().roll(1, -2)),
        f"{ONE_RANK}/recipe=rowwise_with_gw_hp + values=monomial",
    ),
    Fault(
        "fp8_gradient_format_e4m3",
        "format",
        DYNAMIC_CAST,
        lambda c: c.float8_dtype == torch.float8_e5m2,
        lambda c: c.run(float8_dtype=torch.float8_e4m3fn),
        f"{ONE_RANK}/recipe=tensorwise + emulate=1",
    ),
    Fault(
        "fp8_weight_quantised_from_bf16",
        "format",
        DYNAMIC_CAST,
        lambda c: c.gemm_input_role.name == "WEIGHT" and torch.is_autocast_enabled(),
        lambda c: c.run(hp_tensor=c.hp_tensor.bfloat16()),
        f"{ONE_RANK}/autocast=bf16 + emulate=1",
    ),
    Fault(
        "fp8_rounds_ties_away",
        "rounding",
        SATURATE,
        lambda c: True,
        lambda c: c.run(x=ties_away(c.x)),
        f"{ONE_RANK}/recipe=tensorwise + dtype=bf16",
    ),
    Fault(
        "fp8_flushes_subnormals",
        "subnormals",
        SATURATE,
        lambda c: c.float8_dtype == torch.float8_e5m2,
        without_subnormals,
        f"{ONE_RANK}/recipe=tensorwise + values=monomial/dense=grad",
    ),
    Fault(
        "fp8_does_not_saturate",
        "values",
        SATURATE,
        lambda c: c.float8_dtype == torch.float8_e5m2,
        lambda c: stock_to(c.x, c.float8_dtype),
        f"{ONE_RANK}/saturate=e5m2 + seed=1",
    ),
]
