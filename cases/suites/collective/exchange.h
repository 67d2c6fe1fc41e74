// The values of a collective case, in the reference's list form, and how they are packed into buffers.
#pragma once

#include <optional>

#include "cases/suites/collective/collective.h"

namespace rankdiff {

// What each member has under one name. A slot is empty where a call returns something undefined.
using Slots = std::vector<std::vector<std::optional<Tensor>>>;

struct Exchange {
  Slots inputs;
  std::vector<Slots> outputs;  // the legal alternatives
  Slots gradients, input_grads;
  Slots seconds, gradient_grads, input_grads2;
  // Where those are reductions: each member's share.
  std::vector<Slots> output_terms, input_grad_terms, gradient_grad_terms;
};

// Draws the inputs, and works out what follows from them.
Exchange draw_exchange(const Case& c, Inputs& inputs);

// Of the first or the second tensor of a coalesced call; any other has only the first.
DType lane_dtype(const Case& c, int lane);
Shape lane_shape(const Case& c, int lane);

// The first extent of the piece that one member sends to another.
std::int64_t rows_between(const Case& c, int source, int target);

}  // namespace rankdiff
