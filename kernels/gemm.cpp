#include <algorithm>
#include <vector>

#include "kernels/kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankdiff::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Lanes run along a row of the result, so each sum keeps its order. A fused multiply-add would skip a
// rounding.
template <typename D>
HWY_INLINE void accumulate(D d, float a, hn::Vec<D> left, hn::Vec<D> right, hn::Vec<D>& left_sum,
                           hn::Vec<D>& right_sum) {
  left_sum = hn::Add(left_sum, hn::Mul(hn::Set(d, a), left));
  right_sum = hn::Add(right_sum, hn::Mul(hn::Set(d, a), right));
}

void multiply_all(const float* a, const float* b, float* out, std::size_t rows, std::size_t depth,
                  std::size_t columns) {
  static_assert(kRowBlock == 4);
  const hn::CappedTag<float, kColumnBlock / 2> d;
  const std::size_t lanes = hn::Lanes(d);
  // The strip of b is copied together, since its rows would otherwise compete for a few cache sets.
  std::vector<float> strip(depth * 2 * lanes);
  for (std::size_t j = 0; j < columns; j += 2 * lanes) {
    for (std::size_t k = 0; k < depth; ++k)
      std::copy_n(b + k * columns + j, 2 * lanes, &strip[k * 2 * lanes]);
    for (std::size_t i = 0; i < rows; i += kRowBlock) {
      auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0, s4 = s0, s5 = s0, s6 = s0, s7 = s0;
      for (std::size_t k = 0; k < depth; ++k) {
        const auto left = hn::LoadU(d, &strip[k * 2 * lanes]);
        const auto right = hn::LoadU(d, &strip[k * 2 * lanes + lanes]);
        accumulate(d, a[i * depth + k], left, right, s0, s1);
        accumulate(d, a[(i + 1) * depth + k], left, right, s2, s3);
        accumulate(d, a[(i + 2) * depth + k], left, right, s4, s5);
        accumulate(d, a[(i + 3) * depth + k], left, right, s6, s7);
      }
      const auto store = [&](std::size_t row, auto left, auto right) HWY_ATTR {
        hn::StoreU(left, d, out + row * columns + j);
        hn::StoreU(right, d, out + row * columns + j + lanes);
      };
      store(i, s0, s1);
      store(i + 1, s2, s3);
      store(i + 2, s4, s5);
      store(i + 3, s6, s7);
    }
  }
}

}  // namespace rankdiff::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankdiff::kernels {

HWY_EXPORT(multiply_all);

void multiply(const float* a, const float* b, float* out, std::size_t rows, std::size_t depth,
              std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(multiply_all)(a, b, out, rows, depth, columns);
}

}  // namespace rankdiff::kernels
#endif
