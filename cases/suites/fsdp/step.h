// The parts of the `fsdp` suite.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// I10: whether a multiple of the world size stays exact when a GPU multiplies it by the rounded reciprocal.
constexpr bool averages_exactly(int world) { return world <= 8 && world != 7; }

// I10: whether every sum of such a case is exact in `type`, a value of `param_dtype` or `reduce_dtype`.
bool stays_exact(const Shape& shape, int world, int batches, std::string_view type);

Plan plan_fsdp(const Case& c, const Conventions& conventions);
Space fsdp_space(const std::vector<int>& worlds);
void list_unit_axes(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
