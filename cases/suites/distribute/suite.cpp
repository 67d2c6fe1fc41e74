// distribute_tensor: one rank's tensor, placed on a mesh.
#include <algorithm>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/planner.h"
#include "cases/suites/dtensor/variations.h"

namespace rankdiff {
namespace distribute_cases {
namespace {

Key source_key() {
  Key key = optional_key(integer_key("source", 0, 0, kMostRanks));
  key.fallback = [](const Case&) { return "0"; };
  return key;
}

void validate(const Case& c) {
  validate_tensor_case(c, {}, {"to"});
  require(!c.gives("source") || c.integer("source") < std::ranges::min(mesh_of(c).shape),
          "source must be a coordinate on every mesh dimension");
  require(!c.flag("requires_grad") || !is_integral(c.dtype()),
          "integers and booleans cannot require a gradient");
}

Plan plan(const Case& c, const Conventions& conventions) {
  DTensorPlanner planner(c, conventions);
  const Placements to = c.placements("to");
  const Placements replicated(to.size(), Replicate{});
  planner.consider(to);
  planner.plan.may_refuse_if(std::ranges::count(partial_ops(to), ReduceOp::prod) > 0,
                             "D7: a product need not be split");
  if (std::ranges::any_of(partial_ops(to), is_linear)) planner.spread();
  if (has_partial(to) && conventions.rules().pads_with_zeros) planner.lose_sign_of_zero();

  // D7: only the source's values count, so the other ranks start with others, which may be overwritten.
  DistTensor given = planner.draw(replicated, planner.recipe());
  const Tensor value = given.locals[0];
  std::vector<int> receivers;
  for (int rank = 0; c.gives("source") && rank < planner.mesh.size(); ++rank) {
    if (coordinate_of(planner.mesh, rank) == Indices(to.size(), c.integer("source"))) continue;
    receivers.push_back(rank);
    if (rises_along_every_dim(planner.mesh) && conventions.rules().broadcasts_source)
      given.locals[rank] = planner.draw(replicated, planner.recipe()).locals[0];
  }
  planner.feed("input", given, receivers);
  if (!planner.can_reach(to)) return planner.plan;

  planner.expect("output", "D7", distribute(value, planner.mesh, to), Holder::dtensor);
  for (int rank = 0; rank < planner.mesh.size(); ++rank) {
    // The name is part of the digest, so torch's stays.
    planner.plan.checks.push_back({conventions.api == Api::torch ? "output.requires_grad" : "requires_grad",
                                   "D7", FactCheck{rank, c.flag("requires_grad") ? "True" : "False"}});
  }
  return planner.plan;
}

Strings placement_keys() { return {"to"}; }

std::vector<Move> moves(const Case& c) {
  return {{Placements(c.placements("to").size(), Replicate{}), c.placements("to")}};
}

std::vector<CaseId> parts(const Case& c) {
  if (!c.gives("source")) return {};
  const bool shards = std::ranges::any_of(c.placements("to"), is_shard);
  return {collective_like(c, shards ? "scatter" : "broadcast").with("root", c["source"])};
}

Space space(const std::vector<int>& worlds) {
  Space space{tensor_factors(worlds)};
  auto& factors = space.factors;
  append(factors, target_factors());
  factors.push_back({"source", {"0", "none", "1", "2", "3"}, [](const Picks& picks, std::string_view value) {
                       return parse_integer(value).value_or(0) <
                              std::ranges::min(parse_mesh_shape(picks["mesh"]));
                     }});
  factors.push_back(factor_if("requires_grad", {"1"}, has_float_dtype));
  append(factors, closing_factors(false));

  space.smoke = {{"mesh=2", "dtype=f32|bf16|i64|bool", "to=" + kOrdinary}, {"mesh=2", "shape=1x5", "to"}};
  space.nightly = {{"mesh=2|3", "dtype", "to=" + kEveryKind, "source=0|none"}};
  space.full = {"mesh", "ranks", "shape=scalar|1|4|7|0x4|5x3", "to=" + kEveryKind, "source"};
  space.nightly_samples = 4000;
  return space;
}

}  // namespace
}  // namespace distribute_cases

Suite distribute_suite() {
  using namespace distribute_cases;
  return {.name = "distribute",
          .keys = joined({tensor_keys(),
                          {sharded_key("to"), source_key(), flag_key("requires_grad")},
                          layout_keys(),
                          value_keys()}),
          .validate = validate,
          .plan = plan,
          .space = space,
          .derived_traits = [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
          .variations = [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); },
          .revisions = {{.cases = "world>=7 partial_sum=1", .only_allows_more = true}},
          .calls =
              [](const CaseId&) {
                return Strings{"distribute_tensor", "distribute_module", "parallelize_module"};
              },
          .trait_phrases = tensor_trait_phrases()};
}

}  // namespace rankdiff
