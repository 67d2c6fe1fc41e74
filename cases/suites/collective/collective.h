// The parts of the `collective` suite. `shape` is always one piece: what a member sends to, or gets from, one
// other. The suite names its tensors:
//   inputs[i], outputs[i]   the buffers of the call; an in-place call has inputs only
//   results[i]              what the functional and nn entries return
//   gradients[i], input_grads[i]                        the backward
//   seconds[i], gradient_grads[i], input_grads2[i]      the double backward
// A coalesced call carries two tensors; its lists run through the tensors first and the pieces second.
#pragma once

#include "cases/core/keys.h"
#include "cases/suites/collective/operations.h"

namespace rankdiff {

inline const Operation& operation_of(const Case& c) { return operation_named(c["op"]); }
inline ReduceOp reduce_op_of(const Case& c) { return reduce_op_named(c["reduce"]).value_or(ReduceOp::sum); }

// The group's members are the ranks from this one on.
inline int first_member(const Case& c) { return c["group"] == "sub" ? 1 : 0; }
inline int group_size(const Case& c) { return c.world() - first_member(c); }

// The rule that says what it gives.
std::string rule_of(Pattern pattern);

Plan plan_collective(const Case& c, const Conventions& conventions);
void consider_collective_refusals(Plan& plan, const Case& c, const Conventions& conventions);
Space collective_space(const std::vector<int>& worlds);
void list_collectives(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
