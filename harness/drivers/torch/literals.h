// Tensors as Python text that gives exactly the same bits, but for the payload of a NaN.
#pragma once

#include <string>

#include "reference/numbers/tensor.h"

namespace rankdiff {

// "torch.tensor([[1.0, 2.0]])"
std::string tensor_literal(const Tensor& tensor);

}  // namespace rankdiff
