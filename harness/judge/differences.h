// What differs between two passes of one case, on two builds.
#pragma once

#include "cases/model/finding.h"
#include "harness/judge/reply.h"

namespace rankdiff {

// Empty exactly if the digests are equal. Ranks on which a tensor differs in the same way are told together.
// Changes of form come before changes of bits, and the largest of those first.
std::vector<Difference> differences_of(const Plan& plan, const std::vector<Reply>& before,
                                       const std::vector<Reply>& after);

}  // namespace rankdiff
