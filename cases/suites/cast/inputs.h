// The inputs of the `cast` suite (rule I6).
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// How many inputs one case takes unless it says otherwise. It bounds the memory of the exhaustive casts.
inline constexpr std::int64_t kCastPart = std::int64_t{1} << 22;

// The length of the whole list that `values` names, and of the part of it that the case takes.
std::int64_t cast_list_size(const Case& c);
std::int64_t cast_input_count(const Case& c);

Tensor cast_inputs(const Case& c);

// Whether rounding leaves the finite range of `to`.
bool overflows(Bits bits, DType from, DType to);

// The smallest positive one that does, if any. For f64 it is that of f32, through which it is cast.
std::optional<Bits> first_overflow(DType from, DType to);

}  // namespace rankdiff
