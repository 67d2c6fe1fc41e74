#include "reference/numbers/arithmetic.h"

namespace rankdiff {

// A double has more than twice the precision of each narrower format, so rounding its result once more
// gives the correctly rounded one.

Bits add(DType dtype, Bits a, Bits b) {
  if (dtype == DType::c64) {
    return make_complex(add(DType::f32, real_part(a), real_part(b)),
                        add(DType::f32, imaginary_part(a), imaginary_part(b)));
  }
  return is_floating(dtype) ? encode(dtype, decode(dtype, a) + decode(dtype, b)) : wrap(dtype, a + b);
}

Bits multiply(DType dtype, Bits a, Bits b) {
  if (dtype == DType::c64) {
    const auto real = [](Bits bits) { return decode(DType::f32, real_part(bits)); };
    const auto imaginary = [](Bits bits) { return decode(DType::f32, imaginary_part(bits)); };
    return make_complex(encode(DType::f32, real(a) * real(b) - imaginary(a) * imaginary(b)),
                        encode(DType::f32, real(a) * imaginary(b) + imaginary(a) * real(b)));
  }
  return is_floating(dtype) ? encode(dtype, decode(dtype, a) * decode(dtype, b)) : wrap(dtype, a * b);
}

Bits divide(DType dtype, Bits a, std::int64_t count) {
  if (dtype == DType::c64) {
    return make_complex(divide(DType::f32, real_part(a), count),
                        divide(DType::f32, imaginary_part(a), count));
  }
  if (dtype == DType::boolean) return a;
  if (is_floating(dtype)) return encode(dtype, decode(dtype, a) / static_cast<double>(count));
  return is_unsigned(dtype) ? a / count : from_integer(dtype, integer_value(dtype, a) / count);
}

bool less(DType dtype, Bits a, Bits b) {
  if (dtype == DType::c64) return false;
  if (is_unsigned(dtype)) return a < b;
  return is_floating(dtype) ? decode(dtype, a) < decode(dtype, b)
                            : integer_value(dtype, a) < integer_value(dtype, b);
}

Tensor multiply(Tensor a, const Tensor& b) {
  for (std::size_t i = 0; i < a.elements.size(); ++i)
    a.elements[i] = multiply(a.dtype, a.elements[i], b.elements.at(i));
  return a;
}

Tensor square(const Tensor& x) { return multiply(x, x); }

Tensor square_backward(const Tensor& x, const Tensor& gradient) {
  return multiply(multiply(x, gradient), filled(x.dtype, x.shape, from_integer(x.dtype, 2)));
}

}  // namespace rankdiff
