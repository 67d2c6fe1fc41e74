// Number formats (rules N1 to N4). An element is its bit pattern; only this file knows what the bits mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rankdiff {

// An element's bits, zero-extended. A complex number has its real part in the low half.
using Bits = std::uint64_t;

enum class DType {
  f64,
  f32,
  f16,
  bf16,
  e4m3fn,
  e5m2,
  e4m3fnuz,
  e5m2fnuz,
  i64,
  i32,
  i16,
  i8,
  u8,
  boolean,
  c64,
  u32,
  u64
};

enum class Kind { floating, signed_integer, unsigned_integer, boolean, complex };

// Which patterns of a floating format are not numbers.
enum class Specials {
  ieee,           // the top exponent holds infinities and NaNs
  finite,         // no infinity; only the all-ones magnitude is NaN
  unsigned_zero,  // no infinity; the pattern of -0 is the only NaN
};

struct Format {
  DType dtype;
  std::string_view name;
  Kind kind;
  int bytes;
  int fraction_bits = 0;
  int bias = 0;
  Specials specials = Specials::ieee;
};

// N1, in the order of DType.
inline constexpr std::array<Format, 17> kFormats = {{
    {DType::f64, "f64", Kind::floating, 8, 52, 1023},
    {DType::f32, "f32", Kind::floating, 4, 23, 127},
    {DType::f16, "f16", Kind::floating, 2, 10, 15},
    {DType::bf16, "bf16", Kind::floating, 2, 7, 127},
    {DType::e4m3fn, "e4m3fn", Kind::floating, 1, 3, 7, Specials::finite},
    {DType::e5m2, "e5m2", Kind::floating, 1, 2, 15},
    {DType::e4m3fnuz, "e4m3fnuz", Kind::floating, 1, 3, 8, Specials::unsigned_zero},
    {DType::e5m2fnuz, "e5m2fnuz", Kind::floating, 1, 2, 16, Specials::unsigned_zero},
    {DType::i64, "i64", Kind::signed_integer, 8},
    {DType::i32, "i32", Kind::signed_integer, 4},
    {DType::i16, "i16", Kind::signed_integer, 2},
    {DType::i8, "i8", Kind::signed_integer, 1},
    {DType::u8, "u8", Kind::unsigned_integer, 1},
    {DType::boolean, "bool", Kind::boolean, 1},
    {DType::c64, "c64", Kind::complex, 8},
    {DType::u32, "u32", Kind::unsigned_integer, 4},
    {DType::u64, "u64", Kind::unsigned_integer, 8},
}};

constexpr const Format& format_of(DType dtype) { return kFormats.at(static_cast<std::size_t>(dtype)); }
constexpr bool is_floating(DType dtype) { return format_of(dtype).kind == Kind::floating; }
constexpr bool is_fp8(DType dtype) { return is_floating(dtype) && format_of(dtype).bytes == 1; }
constexpr bool is_integral(DType dtype) { return !is_floating(dtype) && dtype != DType::c64; }
constexpr bool is_unsigned(DType dtype) { return format_of(dtype).kind == Kind::unsigned_integer; }
constexpr Bits all_ones(DType dtype) { return ~Bits{0} >> (64 - 8 * format_of(dtype).bytes); }
constexpr Bits sign_bit(DType dtype) { return all_ones(dtype) / 2 + 1; }

std::optional<DType> dtype_named(std::string_view name);

// The largest finite value of a real type.
Bits largest(DType dtype);

// The value of a floating element. Exact, since a double holds every format.
double decode(DType dtype, Bits bits);

// N2: the nearest floating element, ties to even. Overflow gives infinity, or NaN where the format has none.
Bits encode(DType dtype, double value);

// The value of an integral element (a u64 wraps), and the element that a whole number wraps to.
std::int64_t integer_value(DType dtype, Bits bits);
Bits wrap(DType dtype, std::uint64_t value);

constexpr Bits real_part(Bits bits) { return bits & all_ones(DType::f32); }
constexpr Bits imaginary_part(Bits bits) { return bits >> 32; }
constexpr Bits make_complex(Bits real, Bits imaginary) { return real | imaginary << 32; }

// The element of any type that stands for a small whole number.
Bits from_integer(DType dtype, std::int64_t value);

// N3: conversion between floating types.
Bits cast(Bits bits, DType from, DType to);

// N9: the same, but what would overflow gives the largest finite value of its sign.
Bits saturating_cast(Bits bits, DType from, DType to);

// N4: one pattern for all NaNs, so that equal elements have equal bits; and for both zeros, on request.
Bits canonical(DType dtype, Bits bits, bool signed_zero = true);

}  // namespace rankdiff
