// Factors that the DTensor suites share.
#pragma once

#include "cases/core/factors.h"

namespace rankdiff {

// mesh, ranks, flatten, shape and dtype, for every mesh of one to three dimensions over these world sizes.
std::vector<Factor> tensor_factors(const std::vector<int>& worlds);

// Whether the picks allow a placement on one mesh dimension.
using PlacementRule = std::function<bool(const Picks&, std::string_view placement, int mesh_dim)>;

// A key's placements, one factor a mesh dimension. They fit the shape, and only commuting Partials meet.
// A key that is not `required` can be omitted as a whole.
std::vector<Factor> placement_factors(const std::string& key, bool required, const PlacementRule& rule = {});

// The key "to" of a call that must refuse a dimension which the tensor lacks. One mesh and shape try those.
std::vector<Factor> target_factors(const PlacementRule& rule = {});
bool tries_missing_dims(const Picks& picks);

// Stated placements for the gradient of local tensors that lie as `like` says: they shard alike.
std::vector<Factor> stated_gradient_factors(const std::string& like, const PlacementRule& rule = {});

std::string_view placement_at(const Picks& picks, const std::string& key, int mesh_dim);
bool any_placement(const Picks& picks, const std::string& key, std::string_view prefix);
bool is_even(const Picks& picks, const std::string& key);

// order, and chain where `can_square` holds too.
std::vector<Factor> autograd_factors(const std::function<bool(const Picks&)>& can_square);

// The layouts and values that end every DTensor suite's list.
std::vector<Factor> closing_factors(bool has_gradients);

// Placement values for crossings.
inline const std::string kOrdinary = "R|S0|S1|Psum";
inline const std::string kEveryKind = "R|S0|S1|SS0x2|Psum|Pavg|Pmax|Pmin|Pprod";

}  // namespace rankdiff
