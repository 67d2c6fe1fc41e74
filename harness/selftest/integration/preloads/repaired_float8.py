"""Repairs torchao's backward: a weight that stays in high precision takes the gradient's type."""

from types import SimpleNamespace

from torchao.float8 import ScalingType
from torchao.float8.float8_linear import matmul_with_hp_or_float8_args as matmul

stock = matmul.backward


def backward(ctx, gradient):
    if ctx.config.cast_config_weight_for_grad_input.scaling_type is not ScalingType.DISABLED:
        return stock(ctx, gradient)
    given, weight = ctx.saved_tensors
    return stock(SimpleNamespace(**vars(ctx), saved_tensors=(given, weight.to(gradient.dtype))), gradient)


matmul.backward = staticmethod(backward)
