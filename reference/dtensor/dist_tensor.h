// A distributed tensor seen from above: every rank's local tensor at once (rules D5 and D7).
#pragma once

#include <vector>

#include "reference/dtensor/placement.h"

namespace rankdiff {

struct DistTensor {
  Mesh mesh;
  Placements placements;
  Shape shape;                 // of the logical value
  std::vector<Tensor> locals;  // by rank

  [[nodiscard]] DType dtype() const { return locals.at(0).dtype; }
};

// D5: there is one term, of the logical shape, for each coordinate on the Partial mesh dimensions.
// Terms are numbered in row-major order. Without a Partial, the only term is the value.
int term_count(const Mesh& mesh, const Placements& placements);
DistTensor from_terms(const std::vector<Tensor>& terms, const Mesh& mesh, const Placements& placements);

// The inverse of `from_terms`. Where replicas disagree, the highest rank's is taken.
std::vector<Tensor> terms_of(const DistTensor& tensor);

// D5: the shards put together and the terms reduced.
Tensor logical_value(const DistTensor& tensor);

// D7: a tensor with this logical value. How a Partial is split is a choice; this is one.
DistTensor distribute(const Tensor& value, const Mesh& mesh, const Placements& placements);

// N3 on each local tensor.
DistTensor cast(DistTensor tensor, DType to);

}  // namespace rankdiff
