// What a gemm is sure to give on hardware that accumulates in few bits (rule F10).
#pragma once

#include "reference/float8/float8.h"

namespace rankdiff {

inline constexpr int kSureBits = 12;

// Like `gemm` and `scaled_gemm`, but with NaN for each element that is not sure. It stays NaN through
// whatever follows, and so marks the results that depend on it.
Tensor sure_gemm(const Tensor& a, const Tensor& b);
Tensor sure_scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling);

}  // namespace rankdiff
