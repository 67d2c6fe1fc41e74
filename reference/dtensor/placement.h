// Placements say, for each mesh dimension, who holds what (rules D2 to D6).
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "reference/dtensor/mesh.h"
#include "reference/numbers/reduction.h"

namespace rankdiff {

struct Replicate {
  bool operator==(const Replicate&) const = default;
};

struct Shard {
  int dim = 0;                      // may count from the back
  std::optional<int> split_factor;  // set for a strided shard

  bool operator==(const Shard&) const = default;
};

struct Partial {
  ReduceOp op = ReduceOp::sum;

  bool operator==(const Partial&) const = default;
};

using Placement = std::variant<Replicate, Shard, Partial>;
using Placements = std::vector<Placement>;

inline bool is_shard(const Placement& placement) { return std::holds_alternative<Shard>(placement); }
inline bool is_partial(const Placement& placement) { return std::holds_alternative<Partial>(placement); }
bool has_partial(const Placements& placements);

// The operations of the Partial placements, in order.
std::vector<ReduceOp> partial_ops(const Placements& placements);

// D6: whether two Partial operations occur that do not commute.
bool mixes_partials(const Placements& placements);

// Whether every shard names a dimension of a tensor that has `ndim` of them.
bool fits(const Placements& placements, std::size_t ndim);
Placements with_positive_dims(Placements placements, std::size_t ndim);

// L2: where a gradient lies unless the caller says otherwise. Partial becomes Replicate.
Placements gradient_placements(Placements placements);

// D2 to D4: the part of a tensor that a rank holds.
Region region_of(const Shape& shape, const Mesh& mesh, const Placements& placements, int rank);

// Whether some rank holds no element.
bool leaves_a_rank_empty(const Shape& shape, const Mesh& mesh, const Placements& placements);

// Whether every split along the way cuts equal pieces.
bool shards_evenly(Shape shape, const Mesh& mesh, const Placements& placements);

}  // namespace rankdiff
