// Crossing between a distributed tensor and its local tensors (rules L1 to L5).
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reference/dtensor/dist_tensor.h"

namespace rankdiff {

// What the caller says of a gradient's placements, if anything.
using StatedPlacements = std::optional<Placements>;

// L1: labels local tensors, without communication. Its inverse, to_local, is `DistTensor::locals`.
DistTensor from_local(std::vector<Tensor> locals, const Mesh& mesh, const Placements& placements,
                      const Shape& shape);

// L2: the gradient of to_local labels the local gradients.
DistTensor to_local_backward(std::vector<Tensor> gradients, const DistTensor& input,
                             const StatedPlacements& stated);

// L3: the gradient of from_local is redistributed; each rank then gets its local tensor of the result.
DistTensor from_local_backward(const DistTensor& gradient, const Placements& placements,
                               const StatedPlacements& stated);

// L5: applies a function that keeps shapes to each local tensor, and labels the results.
DistTensor local_map(const std::function<Tensor(const Tensor&)>& function, const DistTensor& input,
                     const Placements& out_placements);

}  // namespace rankdiff
