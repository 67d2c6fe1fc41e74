#include "reference/dtensor/redistribute.h"

namespace rankdiff {

DistTensor redistribute(const DistTensor& input, const Placements& target,
                        std::optional<DType> forward_dtype) {
  return distribute(logical_value(cast(input, forward_dtype.value_or(input.dtype()))), input.mesh, target);
}

bool creates_partial(const Placements& source, const Placements& target) {
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (is_partial(target[i]) && source.at(i) != target[i]) return true;
  }
  return false;
}

bool changes_partial(const Placements& source, const Placements& target) {
  for (std::size_t i = 0; i < target.size(); ++i) {
    if (is_partial(target[i]) && is_partial(source.at(i)) && source[i] != target[i]) return true;
  }
  return false;
}

DistTensor redistribute_backward(const DistTensor& gradient, const DistTensor& input,
                                 std::optional<DType> backward_dtype) {
  const DType working_dtype = backward_dtype.value_or(input.dtype());
  return cast(redistribute(gradient, gradient_placements(input.placements), working_dtype), input.dtype());
}

DistTensor redistribute_double_backward(const DistTensor& second, const DistTensor& gradient) {
  return redistribute_backward(second, gradient, second.dtype());
}

DistTensor full_tensor(const DistTensor& input) {
  return redistribute(input, Placements(input.placements.size(), Replicate{}));
}

}  // namespace rankdiff
