// The `local_matmul` suite: output = input · weight on local views, and its backward. `shape` is M x K x N.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// L7: where each tensor lies, and what the caller must state for the gradients of the two local views.
struct MatmulPlacements {
  Placements input, weight, output, input_grad, weight_grad;
};

MatmulPlacements matmul_placements(const Case& c);

}  // namespace rankdiff
