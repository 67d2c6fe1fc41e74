#include "harness/judge/elements.h"

#include <cmath>

#include "kernels/kernels.h"

namespace rankdiff {

Indices wrong_elements(const Tensor& actual, const Expected& expected) {
  Indices wrong;
  const std::size_t count = actual.elements.size();
  std::size_t agreed = 0;  // with one alternative, from the start
  for (const Tensor& legal : expected.alternatives)
    agreed = std::max(agreed, kernels::first_difference(actual.elements.data(), legal.elements.data(),
                                                        count * sizeof(Bits)) /
                                  sizeof(Bits));
  for (auto i = static_cast<std::int64_t>(agreed); i < std::ssize(actual.elements); ++i) {
    if (actual.elements[i] == expected.alternatives[0].elements[i]) continue;
    if (expected.unsure && std::isnan(decode(expected.unsure->dtype, expected.unsure->elements[i]))) continue;
    const Bits bits = canonical(actual.dtype, actual.elements[i], expected.signed_zero);
    const auto allows = [&](const Tensor& legal) {
      return canonical(legal.dtype, legal.elements[i], expected.signed_zero) == bits;
    };
    if (std::ranges::none_of(expected.alternatives, allows)) wrong.push_back(i);
  }
  return wrong;
}

}  // namespace rankdiff
