#include "harness/selftest/stand_in/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace stand_in {
namespace {

// A floating format that C++ lacks. `kLargest` is the pattern of its largest finite value.
template <typename Word, int kFraction, int kBias, Word kLargest, bool kHasInfinity>
struct Narrow {
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  static constexpr bool kIsFp8 = sizeof(Word) == 1;
  Word word;

  [[nodiscard]] double value() const {
    const int magnitude = word & (kSign - 1);
    const double sign = (word & kSign) != 0 ? -1 : 1;
    if (magnitude > kLargest)
      return kHasInfinity && magnitude == kLargest + 1 ? sign * HUGE_VAL : std::nan("");
    const int binade = std::max(magnitude >> kFraction, 1);
    return sign * std::ldexp(magnitude - ((binade - 1) << kFraction), binade - kBias - kFraction);
  }

  // To nearest, ties to even. NCCL's conversions to fp8 saturate.
  static Narrow nearest(double number) {
    if (std::isnan(number)) return {kSign - 1};
    const double size = std::min(std::fabs(number), 1e60);
    const int exponent = std::max(std::ilogb(size), 1 - kBias);
    const int magnitude = ((exponent + kBias - 1) << kFraction) +
                          static_cast<int>(std::nearbyint(std::ldexp(size, kFraction - exponent)));
    return {static_cast<Word>(std::min(magnitude, kLargest + (kIsFp8 ? 0 : 1)) |
                              (std::signbit(number) ? kSign : 0))};
  }
};

using Half = Narrow<std::uint16_t, 10, 15, 0x7bff, true>;

template <typename T>
T combined(Op op, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    const auto x = static_cast<std::uint64_t>(+a);
    const auto y = static_cast<std::uint64_t>(+b);
    if (op == Op::sum || op == Op::prod) return static_cast<T>(op == Op::sum ? x + y : x * y);
    return op == Op::max ? std::max(a, b) : std::min(a, b);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (op == Op::sum || op == Op::prod) return op == Op::sum ? a + b : a * b;
    return op == Op::max ? std::fmax(a, b) : std::fmin(a, b);
  } else {
    const double exact = combined(op, a.value(), b.value());
    return T::nearest(T::kIsFp8 ? Half::nearest(exact).value() : exact);
  }
}

// Calls `visit` with an element of the type.
template <typename Visit>
void with_type(Type type, const Visit& visit) {
  switch (type) {
    case Type::i8: return visit(std::int8_t{0});
    case Type::u8: return visit(std::uint8_t{0});
    case Type::i32: return visit(std::int32_t{0});
    case Type::u32: return visit(std::uint32_t{0});
    case Type::i64: return visit(std::int64_t{0});
    case Type::u64: return visit(std::uint64_t{0});
    case Type::f16: return visit(Half{});
    case Type::f32: return visit(0.0F);
    case Type::f64: return visit(0.0);
    case Type::bf16: return visit(Narrow<std::uint16_t, 7, 127, 0x7f7f, true>{});
    case Type::e4m3: return visit(Narrow<std::uint8_t, 3, 7, 0x7e, false>{});
    default: return visit(Narrow<std::uint8_t, 2, 15, 0x7b, true>{});
  }
}

// The operands of `other` lie `step` elements apart.
void combine_with_step(Type type, Op op, char* into, const char* other, std::size_t step, std::size_t count) {
  with_type(type, [&]<typename T>(T a) {
    T b = a;
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&a, into + i * sizeof a, sizeof a);
      std::memcpy(&b, other + i * step * sizeof b, sizeof b);
      a = combined(op, a, b);
      std::memcpy(into + i * sizeof a, &a, sizeof a);
    }
  });
}

}  // namespace

std::size_t width_of(Type type) {
  std::size_t width = 0;
  with_type(type, [&](auto element) { width = sizeof element; });
  return width;
}

std::uint64_t reciprocal(Type type, int count) {
  std::uint64_t bits = 0;
  with_type(type, [&]<typename T>(T element) {
    if constexpr (std::is_arithmetic_v<T>) {
      element = static_cast<T>(1.0 / count);
    } else {
      element = T::nearest(static_cast<float>(1.0 / count));
    }
    std::memcpy(&bits, &element, sizeof element);
  });
  return bits;
}

void combine(Type type, Op op, char* into, const char* other, std::size_t count) {
  combine_with_step(type, op, into, other, 1, count);
}

void scale(Type type, char* elements, std::uint64_t factor, std::size_t count) {
  combine_with_step(type, Op::prod, elements, reinterpret_cast<const char*>(&factor), 0, count);
}

void divide(Type type, char* elements, int divisor, std::size_t count) {
  with_type(type, [&]<typename T>(T element) {
    if constexpr (std::is_integral_v<T>) {
      for (std::size_t i = 0; i < count; ++i) {
        std::memcpy(&element, elements + i * sizeof element, sizeof element);
        element /= static_cast<T>(divisor);
        std::memcpy(elements + i * sizeof element, &element, sizeof element);
      }
    }
  });
}

}  // namespace stand_in
