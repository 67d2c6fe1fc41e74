// Cases that are listed in full, where draws would leave gaps.
#pragma once

#include "cases/suites/operator/drawer.h"

namespace rankdiff {

// What torch.compile does with a DTensor depends on its placements more than on the operator. Each comes
// after its nearest other placement, after another shape, and with a gradient that lies otherwise.
std::vector<CaseId> compiled_placements();

// To the cache, a number and a tensor without dimensions look alike, and rules tell them apart by placement.
std::vector<CaseId> numbers_after_tensors(const CallFrame& frame, Listing::Part part);

// A rule is a table over its operands' placements. This is the plainest call on replicas, and for a common
// line on each two placements, also on a mesh of two dimensions.
std::vector<CaseId> pairs_of_placements(const CallFrame& frame);

}  // namespace rankdiff
