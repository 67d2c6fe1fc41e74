#include "cases/suites/dtensor/factors.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"

namespace rankdiff {
namespace {

constexpr int kMeshDims = 3;

Strings meshes_of(int world) {
  Strings meshes = {std::to_string(world)};
  for (int a = 1; a <= world; ++a) {
    if (world % a != 0) continue;
    meshes.push_back(spell_shape({a, world / a}));
    for (int b = 1; b <= world / a; ++b) {
      const Shape shape = {a, b, world / a / b};
      if (world / a % b == 0 && std::ranges::count(shape, 1) <= 1) meshes.push_back(spell_shape(shape));
    }
  }
  return meshes;
}

// Reversed; and the even ranks before the odd ones, which transposes a mesh of two rows.
Strings rank_orders_of(int world) {
  Indices ranks = ascending_mesh({world}).ranks;
  Strings orders;
  if (world >= 2) orders.push_back(spell_list({ranks.rbegin(), ranks.rend()}, ","));
  std::stable_partition(ranks.begin(), ranks.end(), [](std::int64_t rank) { return rank % 2 == 0; });
  if (world >= 3) orders.push_back(spell_list(ranks, ","));
  return orders;
}

bool is_linear_partial(std::string_view placement) { return placement == "Psum" || placement == "Pavg"; }

bool fits_shape(const Picks& picks, std::string_view placement) {
  return !placement.starts_with('S') || fits(parse_placements(placement), dims_in(picks["shape"]));
}

bool commutes(const Picks& picks, const std::string& key, std::string_view placement, int mesh_dim) {
  if (!placement.starts_with('P')) return true;
  for (int earlier = 0; earlier < mesh_dim; ++earlier) {
    const std::string_view other = placement_at(picks, key, earlier);
    if (other.starts_with('P') && other != placement &&
        !(is_linear_partial(other) && is_linear_partial(placement))) {
      return false;
    }
  }
  return true;
}

std::vector<Factor> factors_by_mesh_dim(const std::string& key, bool required, const PlacementRule& rule) {
  const Strings values = {std::string(kOmitted),
                          "R",
                          "S0",
                          "S1",
                          "S2",
                          "S3",
                          "S-1",
                          "S-2",
                          "S-3",
                          "S-4",
                          "SS0x2",
                          "SS-1x3",
                          "Psum",
                          "Pavg",
                          "Pmax",
                          "Pmin",
                          "Pprod"};
  std::vector<Factor> factors;
  for (int mesh_dim = 0; mesh_dim < kMeshDims; ++mesh_dim) {
    const auto allows = [=](const Picks& picks, std::string_view value) {
      const bool absent = mesh_dim > 0 && (static_cast<std::size_t>(mesh_dim) >= dims_in(picks["mesh"]) ||
                                           placement_at(picks, key, 0) == kOmitted);
      if (value == kOmitted) return absent || (mesh_dim == 0 && !required);
      return !absent && rule(picks, value, mesh_dim) && commutes(picks, key, value, mesh_dim);
    };
    factors.push_back({fmt::format("{}.{}", key, mesh_dim), values, allows});
  }
  return factors;
}

}  // namespace

std::vector<Factor> tensor_factors(const std::vector<int>& worlds) {
  Factor mesh{"mesh"};
  Factor ranks{"ranks", {std::string(kOmitted)}, [](const Picks& picks, std::string_view value) {
                 return value == kOmitted ||
                        std::ranges::count(value, ',') + 1 == element_count(parse_mesh_shape(picks["mesh"]));
               }};
  for (const int world : worlds) {
    for (std::string& shape : meshes_of(world)) mesh.values.push_back(std::move(shape));
    for (std::string& order : rank_orders_of(world)) ranks.isolated.push_back(std::move(order));
  }
  ranks.values.insert(ranks.values.end(), ranks.isolated.begin(), ranks.isolated.end());
  // What size does to the backends is the collective suite's business; here one large shape on a few meshes
  // is enough.
  Factor shape = shape_factor("12x12");
  shape.allows = [](const Picks& picks, std::string_view value) {
    return value != "262147" && (value != "66048x4" || contains({"2", "3", "2x1"}, picks["mesh"]));
  };
  return {mesh, ranks,
          factor_if("flatten", {"1"}, [](const Picks& picks) { return dims_in(picks["mesh"]) > 1; }), shape,
          dtype_factor()};
}

std::vector<Factor> placement_factors(const std::string& key, bool required, const PlacementRule& rule) {
  return factors_by_mesh_dim(key, required, [=](const Picks& picks, std::string_view value, int mesh_dim) {
    return (!rule || rule(picks, value, mesh_dim)) && fits_shape(picks, value);
  });
}

bool tries_missing_dims(const Picks& picks) { return picks["mesh"] == "2" && picks["shape"] == "1x5"; }

std::vector<Factor> target_factors(const PlacementRule& rule) {
  return factors_by_mesh_dim("to", true, [=](const Picks& picks, std::string_view value, int mesh_dim) {
    return (!rule || rule(picks, value, mesh_dim)) && (fits_shape(picks, value) || tries_missing_dims(picks));
  });
}

std::vector<Factor> stated_gradient_factors(const std::string& like, const PlacementRule& rule) {
  std::vector<Factor> factors =
      placement_factors("grad", false, [=](const Picks& picks, std::string_view value, int mesh_dim) {
        const bool from_the_back = value.find('-') != std::string_view::npos;
        if ((from_the_back && (mesh_dim > 0 || value != "S-1")) || picks["order"] == "0") return false;
        if (rule && !value.starts_with('S') && !rule(picks, value, mesh_dim)) return false;
        const std::string_view local =
            picks["call"] == "full_tensor" ? "R" : placement_at(picks, like, mesh_dim);
        if (!local.starts_with('S') || !value.starts_with('S'))
          return local.starts_with('S') == value.starts_with('S');
        return shards_alike(parse_placements(local), parse_placements(value), dims_in(picks["shape"]));
      });
  factors[0].isolated = {"S-1"};
  return factors;
}

std::string_view placement_at(const Picks& picks, const std::string& key, int mesh_dim) {
  return picks[key + "." + static_cast<char>('0' + mesh_dim)];
}

bool any_placement(const Picks& picks, const std::string& key, std::string_view prefix) {
  for (int mesh_dim = 0; mesh_dim < kMeshDims; ++mesh_dim) {
    if (placement_at(picks, key, mesh_dim).starts_with(prefix)) return true;
  }
  return false;
}

bool is_even(const Picks& picks, const std::string& key) {
  Placements placements;
  const Shape mesh = parse_mesh_shape(picks["mesh"]);
  for (int i = 0; i < std::ssize(mesh); ++i)
    placements.push_back(parse_placements(placement_at(picks, key, i))[0]);
  return shards_evenly(parse_shape(picks["shape"]), ascending_mesh(mesh), placements);
}

std::vector<Factor> autograd_factors(const std::function<bool(const Picks&)>& can_square) {
  Factor chain = factor_if("chain", {"square"}, [=](const Picks& picks) {
    return dims_in(picks["mesh"]) < 3 && has_wide_dtype(picks) && picks["order"] != "0" && can_square(picks);
  });
  chain.isolated = {
      "square"};  // DTensor is slow to plan a product: on three mesh dimensions it takes seconds
  return {{"order",
           {"0", "1", "2"},
           [](const Picks& picks, std::string_view value) { return value == "0" || has_float_dtype(picks); }},
          chain};
}

std::vector<Factor> closing_factors(bool has_gradients) {
  std::vector<Factor> factors = layout_factors(has_gradients ? Strings{"input", "grad"} : Strings{}, false);
  factors.push_back(factor_if("values", {"small", "extreme"},
                              [](const Picks& picks) { return !picks.gives("chain") && !is_large(picks); }));
  return factors;
}

}  // namespace rankdiff
