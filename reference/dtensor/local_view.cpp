#include "reference/dtensor/local_view.h"

#include <utility>

#include "reference/dtensor/redistribute.h"

namespace rankdiff {

DistTensor from_local(std::vector<Tensor> locals, const Mesh& mesh, const Placements& placements,
                      const Shape& shape) {
  return {mesh, with_positive_dims(placements, shape.size()), shape, std::move(locals)};
}

DistTensor to_local_backward(std::vector<Tensor> gradients, const DistTensor& input,
                             const StatedPlacements& stated) {
  return from_local(std::move(gradients), input.mesh, stated.value_or(gradient_placements(input.placements)),
                    input.shape);
}

DistTensor from_local_backward(const DistTensor& gradient, const Placements& placements,
                               const StatedPlacements& stated) {
  return redistribute(gradient, stated.value_or(gradient_placements(placements)));
}

DistTensor local_map(const std::function<Tensor(const Tensor&)>& function, const DistTensor& input,
                     const Placements& out_placements) {
  std::vector<Tensor> results;
  for (const Tensor& local : input.locals) results.push_back(function(local));
  return from_local(std::move(results), input.mesh, out_placements, input.shape);
}

}  // namespace rankdiff
