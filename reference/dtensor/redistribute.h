// Redistribution and its gradients (rules R1 to R6).
#pragma once

#include <optional>

#include "reference/dtensor/dist_tensor.h"

namespace rankdiff {

// R1, R2: keeps the logical value, after a cast to `forward_dtype`, and changes only who holds what.
DistTensor redistribute(const DistTensor& input, const Placements& target,
                        std::optional<DType> forward_dtype = std::nullopt);

// R3: whether the target has a Partial that the source has not, which a framework may refuse to make.
bool creates_partial(const Placements& source, const Placements& target);

// R4: whether some mesh dimension goes from one Partial operation to another.
bool changes_partial(const Placements& source, const Placements& target);

// R4, R5: the gradient of `input`. On its Partial dimensions the placement is a choice; this one replicates.
DistTensor redistribute_backward(const DistTensor& gradient, const DistTensor& input,
                                 std::optional<DType> backward_dtype = std::nullopt);

// R6: the backward is linear in its gradient, so its own backward is one more redistribution.
DistTensor redistribute_double_backward(const DistTensor& second, const DistTensor& gradient);

// L4: the logical value on every rank.
DistTensor full_tensor(const DistTensor& input);

}  // namespace rankdiff
