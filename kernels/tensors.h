// The kernels, on the reference's tensors.
#pragma once

#include "reference/float8/float8.h"

namespace rankdiff::kernels {

// What has no kernel is left to the reference.
Tensor cast(Tensor tensor, DType to);
Tensor saturating_cast(Tensor tensor, DType to);

Tensor gemm(const Tensor& a, const Tensor& b);
Tensor scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling);

Float8Steps float8_steps();

}  // namespace rankdiff::kernels
