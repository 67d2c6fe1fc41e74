// What shrinking may try in place of a DTensor case.
#pragma once

#include "cases/suites/dtensor/keys.h"

namespace rankdiff {

// `parts`, and the case with a smaller mesh, with fewer dimensions, or with plainer placements under `keys`.
std::vector<CaseId> tensor_variations(const Case& c, const Strings& keys, std::vector<CaseId> parts);

// A case of another suite on the same mesh and tensor.
CaseId like(const Case& c, const std::string& suite);
CaseId collective_like(const Case& c, const std::string& op);

// Each move that changes something, as a forward redistribution.
std::vector<CaseId> redistributions(const Case& c, const std::vector<Move>& moves);

}  // namespace rankdiff
