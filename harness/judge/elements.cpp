#include "harness/judge/elements.h"

#include <cmath>

#include "kernels/kernels.h"

namespace rankdiff {

Expected by_method(const Expected& expected, std::size_t method) {
  const std::size_t length = expected.alternatives.size() / expected.methods.size();
  Expected one{{}, expected.signed_zero, expected.terms, expected.op, expected.choice, expected.unsure};
  for (std::size_t i = 0; i < length; ++i)
    one.alternatives.push_back(expected.alternatives[method * length + i]);
  return one;
}

std::size_t nearest_method(const Tensor& actual, const Expected& expected) {
  std::vector<std::size_t> counts;
  while (counts.size() < expected.methods.size() && (counts.empty() || counts.back() > 0))
    counts.push_back(wrong_elements(actual, by_method(expected, counts.size())).size());
  return std::ranges::min_element(counts) - counts.begin();
}

Indices wrong_elements(const Tensor& actual, const Expected& expected) {
  if (!expected.methods.empty())
    return wrong_elements(actual, by_method(expected, nearest_method(actual, expected)));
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
