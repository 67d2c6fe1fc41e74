#include "reference/dtensor/mesh.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace rankdiff {

Mesh ascending_mesh(const Shape& shape) { return {shape, whole({element_count(shape)})[0]}; }

Indices coordinate_of(const Mesh& mesh, int rank) {
  const std::int64_t position = std::ranges::find(mesh.ranks, rank) - mesh.ranks.begin();
  if (position == mesh.size()) throw std::out_of_range("the mesh has no rank " + std::to_string(rank));
  Indices coordinate = row_major_strides(mesh.shape);
  for (std::size_t dim = 0; dim < coordinate.size(); ++dim)
    coordinate[dim] = position / coordinate[dim] % mesh.shape[dim];
  return coordinate;
}

bool rises_along_every_dim(const Mesh& mesh) {
  const Shape strides = row_major_strides(mesh.shape);
  for (std::int64_t position = 0; position < mesh.size(); ++position) {
    for (std::size_t dim = 0; dim < strides.size(); ++dim) {
      const bool first = position / strides[dim] % mesh.shape[dim] == 0;
      if (!first && mesh.ranks[position] < mesh.ranks[position - strides[dim]]) return false;
    }
  }
  return true;
}

}  // namespace rankdiff
