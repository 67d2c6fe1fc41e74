#include "reference/numbers/format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace rankdiff {
namespace {

Bits infinity_bits(const Format& format) {
  return (sign_bit(format.dtype) - 1) >> format.fraction_bits << format.fraction_bits;
}

Bits nan_bits(const Format& format) {
  const Bits sign = sign_bit(format.dtype);
  return format.specials == Specials::unsigned_zero ? sign : sign - 1;
}

bool is_nan(const Format& format, Bits bits) {
  const Bits magnitude = bits & ~sign_bit(format.dtype);
  switch (format.specials) {
    case Specials::ieee: return magnitude > infinity_bits(format);
    case Specials::finite: return magnitude == nan_bits(format);
    case Specials::unsigned_zero: return bits == nan_bits(format);
  }
  return false;
}

Bits largest_finite(const Format& format) {
  if (format.specials == Specials::unsigned_zero) return sign_bit(format.dtype) - 1;
  return (format.specials == Specials::ieee ? infinity_bits(format) : nan_bits(format)) - 1;
}

// As std::ldexp, whose cost would be most of that of a large tensor.
double times_two_to(double value, int exponent) {
  if (std::abs(exponent) > 1022) return std::ldexp(value, exponent);
  return value * std::bit_cast<double>(static_cast<Bits>(exponent + 1023) << 52U);
}

// The pattern of a finite, non-negative value, as if the exponent had no upper limit.
Bits round_magnitude(const Format& format, double magnitude) {
  const int lowest = 1 - format.bias;
  const int exponent = magnitude == 0 ? lowest : std::max(std::ilogb(magnitude), lowest);
  const double significand = std::nearbyint(times_two_to(magnitude, format.fraction_bits - exponent));
  // The significand's leading 1 carries into the exponent field; a subnormal has none.
  return (static_cast<Bits>(exponent - lowest) << format.fraction_bits) + static_cast<Bits>(significand);
}

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
  for (const Format& format : kFormats) {
    if (format.name == name) return format.dtype;
  }
  return std::nullopt;
}

Bits largest(DType dtype) {
  const Format& format = format_of(dtype);
  if (format.kind == Kind::boolean) return 1;
  if (format.kind == Kind::unsigned_integer) return all_ones(dtype);
  return format.kind == Kind::signed_integer ? sign_bit(dtype) - 1 : largest_finite(format);
}

double decode(DType dtype, Bits bits) {
  const Format& format = format_of(dtype);
  if (is_nan(format, bits)) return std::numeric_limits<double>::quiet_NaN();
  const double sign = (bits & sign_bit(dtype)) != 0 ? -1 : 1;
  const Bits magnitude = bits & ~sign_bit(dtype);
  if (magnitude > largest_finite(format)) return sign * std::numeric_limits<double>::infinity();

  const Bits leading_one = Bits{1} << format.fraction_bits;
  const int field = static_cast<int>(magnitude >> format.fraction_bits);
  const Bits significand = magnitude % leading_one + (field == 0 ? 0 : leading_one);
  return sign * times_two_to(static_cast<double>(significand),
                             std::max(field, 1) - format.bias - format.fraction_bits);
}

Bits encode(DType dtype, double value) {
  const Format& format = format_of(dtype);
  if (std::isnan(value)) return nan_bits(format);
  const Bits sign = std::signbit(value) ? sign_bit(dtype) : 0;
  const Bits magnitude = std::isinf(value) ? ~Bits{0} : round_magnitude(format, std::fabs(value));
  if (magnitude > largest_finite(format)) {
    return format.specials == Specials::ieee ? sign | infinity_bits(format) : nan_bits(format);
  }
  if (magnitude == 0 && format.specials == Specials::unsigned_zero) return 0;
  return sign | magnitude;
}

std::int64_t integer_value(DType dtype, Bits bits) {
  const bool negative = format_of(dtype).kind == Kind::signed_integer && (bits & sign_bit(dtype)) != 0;
  return static_cast<std::int64_t>(negative ? bits | ~all_ones(dtype) : bits);
}

Bits wrap(DType dtype, std::uint64_t value) {
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  return value & all_ones(dtype);
}

Bits from_integer(DType dtype, std::int64_t value) {
  if (is_integral(dtype)) return wrap(dtype, static_cast<std::uint64_t>(value));
  return encode(dtype == DType::c64 ? DType::f32 : dtype, static_cast<double>(value));
}

Bits cast(Bits bits, DType from, DType to) {
  if (from == to) return bits;
  if (is_integral(from) && is_integral(to)) return wrap(to, integer_value(from, bits));
  double value = decode(from, bits);
  if (from == DType::f64) value = decode(DType::f32, encode(DType::f32, value));
  return encode(to, value);
}

Bits saturating_cast(Bits bits, DType from, DType to) {
  const double value = decode(from, bits);
  const Bits rounded = cast(bits, from, to);
  if (std::isnan(value) || std::isfinite(decode(to, rounded))) return rounded;
  return largest(to) | (value < 0 ? sign_bit(to) : 0);
}

Bits canonical(DType dtype, Bits bits, bool signed_zero) {
  if (dtype == DType::c64) {
    return make_complex(canonical(DType::f32, real_part(bits), signed_zero),
                        canonical(DType::f32, imaginary_part(bits), signed_zero));
  }
  if (!is_floating(dtype)) return bits;
  if (is_nan(format_of(dtype), bits)) return nan_bits(format_of(dtype));
  return !signed_zero && bits == sign_bit(dtype) ? 0 : bits;
}

}  // namespace rankdiff
