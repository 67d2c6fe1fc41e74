// Factors that several suites vary in the same way.
#pragma once

#include "cases/core/space.h"

namespace rankdiff {

std::size_t dims_in(std::string_view extents);
bool has_float_dtype(const Picks& picks);
bool has_wide_dtype(const Picks& picks);
bool is_large(const Picks& picks);

// Scalars, empty, tiny, uneven and even extents, with leading ones; and some round Gloo's 1 MiB segment.
Factor shape_factor(std::string plainest);
Factor dtype_factor();

// `sides` are the values of layout_on that mean something in the suite. Needs "order" before it, if any.
std::vector<Factor> layout_factors(Strings sides, bool isolated);

void append(std::vector<Factor>& factors, std::vector<Factor> more);

}  // namespace rankdiff
