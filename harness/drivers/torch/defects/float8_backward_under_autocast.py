"""Float8Linear's backward fails under autocast when the grad_input gemm is in high precision.

Exits with 1 if the build has the defect, and then prints:
    to have the same dtype
"""

import torch
from torchao.float8 import CastConfig, Float8LinearConfig, ScalingType, convert_to_float8_training


def show() -> None:
    config = Float8LinearConfig(
        cast_config_grad_output=CastConfig(ScalingType.DISABLED),
        cast_config_weight_for_grad_input=CastConfig(ScalingType.DISABLED),
        cast_config_grad_output_for_grad_weight=CastConfig(),
        emulate=True,
    )
    layer = convert_to_float8_training(torch.nn.Linear(16, 16), config=config)
    # The layer reads CUDA's autocast state, even on the CPU.
    torch.set_autocast_dtype("cuda", torch.bfloat16)
    torch.set_autocast_enabled("cuda", True)
    with torch.autocast("cpu", torch.bfloat16):
        output = layer(torch.ones(16, 16, requires_grad=True))
    torch.set_autocast_enabled("cuda", False)
    output.sum().backward()


if __name__ == "__main__":
    show()
