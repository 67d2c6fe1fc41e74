// A mesh arranges ranks in a grid (rule D1).
#pragma once

#include <vector>

#include "reference/numbers/tensor.h"

namespace rankdiff {

struct Mesh {
  Shape shape;
  Indices ranks;  // a permutation of 0 .. size - 1, in row-major order

  [[nodiscard]] int size() const { return static_cast<int>(ranks.size()); }
  bool operator==(const Mesh&) const = default;
};

Mesh ascending_mesh(const Shape& shape);
Indices coordinate_of(const Mesh& mesh, int rank);

// Whether the ranks rise along every line of the grid.
bool rises_along_every_dim(const Mesh& mesh);

}  // namespace rankdiff
