// What holds of a call, in the terms in which sharding rules decide, and so go wrong.
#pragma once

#include "cases/suites/operator/cover.h"
#include "cases/suites/operator/drawer.h"

namespace rankdiff {

Circumstances circumstances_of_forward(const DrawnCall& call);

// Those, and where the gradient comes in and which operands take one.
Circumstances circumstances_of_backward(const DrawnCall& call);

// Under torch.compile: those in which the operator's own rule meets symbolic sizes; and those that guards
// and tangents depend on, whatever the operator.
Circumstances circumstances_of_traced_rule(const DrawnCall& call);
Circumstances circumstances_of_compiler(const DrawnCall& call);

}  // namespace rankdiff
