#include "reference/dtensor/placement.h"

#include <algorithm>

namespace rankdiff {
namespace {

// D2: torch.chunk's pieces have size ceil(n / pieces), so the last ones are short or empty.
Indices chunk(const Indices& indices, std::int64_t pieces, std::int64_t which) {
  const std::int64_t count = std::ssize(indices);
  const std::int64_t size = (count + pieces - 1) / pieces;
  return {indices.begin() + std::min(which * size, count),
          indices.begin() + std::min((which + 1) * size, count)};
}

// D4: a strided shard takes its chunk of each of `split_factor` chunks. A plain shard is the case of one.
Indices shard(const Indices& indices, int split_factor, std::int64_t pieces, std::int64_t which) {
  Indices held;
  for (int outer = 0; outer < split_factor; ++outer) {
    const Indices part = chunk(chunk(indices, split_factor, outer), pieces, which);
    held.insert(held.end(), part.begin(), part.end());
  }
  return held;
}

}  // namespace

bool has_partial(const Placements& placements) { return std::ranges::any_of(placements, is_partial); }

std::vector<ReduceOp> partial_ops(const Placements& placements) {
  std::vector<ReduceOp> ops;
  for (const Placement& placement : placements) {
    if (const auto* partial = std::get_if<Partial>(&placement)) ops.push_back(partial->op);
  }
  return ops;
}

bool mixes_partials(const Placements& placements) {
  const std::vector<ReduceOp> ops = partial_ops(placements);
  return std::ranges::any_of(
      ops, [&](ReduceOp op) { return op != ops[0] && !(is_linear(op) && is_linear(ops[0])); });
}

bool fits(const Placements& placements, std::size_t ndim) {
  return std::ranges::all_of(placements, [&](const Placement& placement) {
    return !is_shard(placement) || names_a_dim(std::get<Shard>(placement).dim, ndim);
  });
}

Placements with_positive_dims(Placements placements, std::size_t ndim) {
  for (Placement& placement : placements) {
    if (auto* split = std::get_if<Shard>(&placement)) split->dim = positive_dim(split->dim, ndim);
  }
  return placements;
}

Placements gradient_placements(Placements placements) {
  std::ranges::replace_if(placements, is_partial, Placement{Replicate{}});
  return placements;
}

Region region_of(const Shape& shape, const Mesh& mesh, const Placements& placements, int rank) {
  const Indices coordinate = coordinate_of(mesh, rank);
  Region region = whole(shape);
  for (std::size_t i = 0; i < placements.size(); ++i) {  // D3: left to right
    if (const auto* split = std::get_if<Shard>(&placements[i])) {
      Indices& held = region.at(positive_dim(split->dim, shape.size()));
      held = shard(held, split->split_factor.value_or(1), mesh.shape.at(i), coordinate.at(i));
    }
  }
  return region;
}

bool shards_evenly(Shape shape, const Mesh& mesh, const Placements& placements) {
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (const auto* split = std::get_if<Shard>(&placements[i])) {
      std::int64_t& extent = shape.at(positive_dim(split->dim, shape.size()));
      if (extent % (mesh.shape.at(i) * split->split_factor.value_or(1)) != 0) return false;
      extent /= mesh.shape[i];
    }
  }
  return true;
}

bool leaves_a_rank_empty(const Shape& shape, const Mesh& mesh, const Placements& placements) {
  return std::ranges::any_of(mesh.ranks, [&](int rank) {
    return std::ranges::any_of(region_of(shape, mesh, placements, rank),
                               [](const Indices& held) { return held.empty(); });
  });
}

}  // namespace rankdiff
