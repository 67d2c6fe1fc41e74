// From the way that the ranks hold a module's tensors to the checks on them.
#pragma once

#include "cases/core/plan.h"
#include "reference/modules/module.h"

namespace rankdiff {

// Checks the list `name` against the members. They are sharded over the last dimension of the mesh, whose
// ranks ascend. The program puts a tensor that is held in pieces together again, as a vector.
void expect_members(Plan& plan, const std::string& name, const std::string& rule,
                    const std::vector<Member>& members, const Mesh& mesh);

}  // namespace rankdiff
