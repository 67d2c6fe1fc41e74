// The parts of the `nccl` suite. Its buffers are too large to send, so a plan holds only their tables (rule
// I8):
//   sent[i], expected[i]   one for each piece that the rank sends, and that it must end up with
//   filler                 for guards and unwritten outputs
// A rank reports `output_errors`, `input_errors` and `guard_errors`, each None or the first difference.
#pragma once

#include "cases/core/suite.h"
#include "reference/collectives/collective.h"

namespace rankdiff {

Collective transfer_of(const Case& c);

inline bool is_premultiplied(const Case& c) { return c["reduce"].starts_with("premul"); }
// K3: what a rank multiplies its input by.
Bits premultiplier(DType dtype, int rank);

// The elements of the piece that one rank sends to another.
std::int64_t count_between(const Case& c, int source, int target);

// The seed of I8 for one of the calls of a group.
std::uint32_t seed_of_call(const Case& c, int call);

Plan plan_nccl(const Case& c, const Conventions& conventions);
Space nccl_space(const std::vector<int>& worlds);
void list_nccl(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
