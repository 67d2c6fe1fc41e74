// local_map of the identity or of a square. `to` is the call's in_placements, `out` its out_placements and
// `grad` its in_grad_placements.
#include <algorithm>

#include "cases/suites/compiled.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/planner.h"
#include "cases/suites/dtensor/variations.h"
#include "reference/dtensor/local_view.h"
#include "reference/dtensor/redistribute.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace local_map_cases {
namespace {

// Redistribution is asked for where it is needed, unless the id says otherwise.
Key reshard_key() {
  Key key = flag_key("reshard");
  key.fallback = [](const Case& c) { return c["from"] == c["to"] ? "0" : "1"; };
  return key;
}

bool only_sums(const Placements& placements) {
  return std::ranges::all_of(partial_ops(placements), [](ReduceOp op) { return op == ReduceOp::sum; });
}

void validate(const Case& c) {
  validate_tensor_case(c, {"from", "to", "out", "grad", "incoming"});
  const Placements to = c.placements("to");
  const Placements out = c.placements("out");
  const Placements grad = c.stated_placements("grad").value_or(gradient_placements(to));
  require(shards_alike(out, to, c.shape().size()) && shards_alike(grad, to, c.shape().size()),
          "out and grad must shard as to does, since the function keeps shapes");
  require(!creates_partial(out, to) && (out == to || only_sums(out)),
          "out must keep each Partial of to, and may turn R only into Psum");
  require(only_sums(grad), "the only Partial that grad may have is Psum");
  require(!is_squared(c) || !has_partial(to),
          "squaring the terms of a Partial has no logical value; use chain=linear");
}

Plan plan(const Case& c, const Conventions& conventions) {
  DTensorPlanner planner(c, conventions);
  const Placements from = c.placements("from");
  const Placements to = c.placements("to");
  const Placements out = c.placements("out");
  const StatedPlacements stated = c.stated_placements("grad");
  planner.consider(to);
  planner.plan.may_refuse_if(creates_partial(from, to), "R3: the target has a new Partial");
  if (creates_partial(from, out) || (stated && has_partial(*stated)) ||
      (planner.order > 0 && has_partial(out) && conventions.rules().pads_with_zeros)) {
    planner.spread();
    planner.lose_sign_of_zero();
  }

  const DistTensor input = planner.feed_drawn("input", from, planner.recipe());
  const DistTensor inside = redistribute(input, to);
  planner.plan.must_refuse_if(!c.flag("reshard") && inside.placements != input.placements,
                              "L5: the input's placements differ, and redistribution was not asked for");
  const auto function = [&](const Tensor& local) { return planner.squared ? square(local) : local; };
  planner.expect("output", "L5", local_map(function, inside, out), Holder::dtensor);
  if (planner.order == 0) return planner.plan;

  const auto back_to_input = [&](const DistTensor& local_gradient) {
    return redistribute_backward(to_local_backward(local_gradient.locals, inside, stated), input);
  };
  const DistTensor gradient = planner.feed_drawn("gradient", c.placements("incoming"), planner.recipe());
  const DistTensor local_gradient = from_local_backward(gradient, out, std::nullopt);
  planner.plan.may_refuse_if(stated && changes_partial(*stated, from),
                             "R4: one Partial operation meets another", "output");
  // Without a redistribution or stated placements, L2 says where the gradient lies.
  planner.expect("input_grad", "L5", back_to_input(planner.through_chain(inside, local_gradient)),
                 stated || inside.placements != input.placements ? Holder::any_dtensor : Holder::dtensor,
                 from);
  if (planner.order == 1) return planner.plan;

  planner.may_refuse_double_backward();
  const DistTensor second = planner.feed_drawn("second", gradient_placements(from), planner.recipe());
  const DistTensor carried = redistribute(second, local_gradient.placements);
  planner.expect("gradient_grad", "L6", planner.through_chain(inside, carried), Holder::any_dtensor);
  if (planner.squared) {
    planner.expect("input_grad2", "L6", back_to_input(planner.through_chain(carried, local_gradient)),
                   Holder::any_dtensor);
  }
  return planner.plan;
}

Strings placement_keys() { return {"from", "to", "out", "grad", "incoming"}; }

std::vector<Move> moves(const Case& c) {
  std::vector<Move> made = {{c.placements("from"), c.placements("to")}};
  if (order_of(c) == 0) return made;
  made.push_back({c.placements("incoming"), gradient_placements(c.placements("out"))});
  made.push_back({c.stated_placements("grad").value_or(gradient_placements(c.placements("to"))),
                  gradient_placements(c.placements("from"))});
  return made;
}

std::vector<CaseId> parts(const Case& c) {
  std::vector<CaseId> ids = redistributions(c, moves(c));
  const auto step = [&](const char* suite) { return like(c, suite).with("order", c["order"]); };
  if (c["from"] != c["to"]) ids.push_back(step("redistribute").with("from", c["from"]).with("to", c["to"]));
  ids.push_back(step("to_local").with("from", c["to"]).with("grad", c["grad"]));
  ids.push_back(step("from_local").with("to", c["out"]).with("incoming", c["incoming"]));
  return ids;
}

Space space(const std::vector<int>& worlds) {
  Space space{tensor_factors(worlds)};
  auto& factors = space.factors;
  append(factors, placement_factors("from", true));
  append(factors, placement_factors("to", true, [](const Picks& picks, std::string_view value, int mesh_dim) {
           return !value.starts_with('P') || value == placement_at(picks, "from", mesh_dim);
         }));
  factors.push_back(
      factor_if("reshard", {"0"}, [](const Picks& picks) { return dims_in(picks["mesh"]) == 1; }));
  factors.back().isolated = {"0"};
  append(factors,
         placement_factors("out", false, [](const Picks& picks, std::string_view value, int mesh_dim) {
           if (value.starts_with('P') && value != "Psum") return false;
           const std::string_view inside = placement_at(picks, "to", mesh_dim);
           return value == inside || (value == "Psum" && inside == "R");
         }));
  append(factors, autograd_factors([](const Picks& picks) { return !any_placement(picks, "to", "P"); }));
  // local_map cannot know the global shape of uneven shards, so gradients are tried on shapes that mostly
  // divide.
  narrow(factors, "order", [](const Picks& picks, std::string_view value) {
    return value == "0" || contains({"12x12", "4x4", "4", "0", "scalar", "66048x4"}, picks["shape"]);
  });
  append(factors, stated_gradient_factors("to", [](const Picks&, std::string_view value, int) {
           return value == "R" || value == "Psum";
         }));
  append(factors, placement_factors("incoming", false, [](const Picks& picks, std::string_view value, int) {
           return picks["order"] != "0" && (value == "R" || value == "S0" || value == "Psum");
         }));
  append(factors, closing_factors(true));

  space.smoke = {{"mesh=2", "from=" + kOrdinary, "to=" + kOrdinary, "order=1", "chain", "grad=-|Psum"}};
  space.nightly = {{"mesh=2|3|4", "shape", "from=R|S0", "to=R|S0"},
                   {"mesh=2x2", "from=" + kOrdinary, "to=" + kOrdinary, "order=1", "grad=-|" + kOrdinary}};
  space.full = {"mesh",  "shape=scalar|4|7|12x12", "from=" + kOrdinary, "to=" + kOrdinary, "order=1",
                "chain", "grad=-|" + kOrdinary};
  space.nightly_samples = 3000;
  return space;
}

std::vector<CompiledSample> compiled_samples() {
  return compiled_mesh_samples(
      {{"shape", "4x4|12x8"}, {"order", "0|1"}, {"chain", "linear|square"}},
      {{"from", kOrdinary}, {"to", kOrdinary}, {"grad", "-|Psum"}, {"incoming", "-|R|S0|Psum"}}, 1);
}

}  // namespace
}  // namespace local_map_cases

Suite local_map_suite() {
  using namespace local_map_cases;
  Suite suite = {
      .name = "local_map",
      .keys = joined({tensor_keys(),
                      {sharded_key("from"), key_like("to", "from"), reshard_key(), key_like("out", "to"),
                       optional_key(replicated_key("grad"))},
                      autograd_keys(),
                      {gradient_key("incoming", "out")},
                      layout_keys(),
                      value_keys()}),
      .validate = validate,
      .plan = plan,
      .space = space,
      .derived_traits = [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
      .variations = [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); },
      .revisions = with_gpu_revisions({{.cases = "order>=1 reshard=1 grad=none", .only_allows_more = true}}),
      .trait_phrases = tensor_trait_phrases(),
      .layer = 3};
  return with_compiled_cases(std::move(suite), compiled_samples());
}

}  // namespace rankdiff
