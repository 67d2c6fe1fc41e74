// Bounds on wrong values: what each wrong element could have been made from, where no simple mistake predicts
// it. A known defect that scrambles its result claims only results within such a bound.
#pragma once

#include "harness/judge/diagnosis.h"

namespace rankdiff {

// The name of each bound that holds for all the elements at `wrong`. Every name begins with "elements".
// If they are known to be `only_moved`, the bounds on arithmetic add nothing and are left out.
Strings bounds_of(const Discrepancy& discrepancy, const Plan& plan, const Indices& wrong, bool only_moved);

// Whether many elements that should differ all hold one ordinary value. Among many inputs, or in a narrow
// type, almost any one value has a source, so this is taken to be outside every bound.
bool is_filled(const Discrepancy& discrepancy, const Indices& wrong);

// What the view's memory holds for a reader who takes it to be contiguous.
std::optional<Tensor> read_densely(View view);

}  // namespace rankdiff
