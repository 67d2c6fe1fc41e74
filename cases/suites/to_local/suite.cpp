// DTensor.to_local and DTensor.full_tensor, with the placements of their gradients.
#include <algorithm>

#include "cases/core/notation.h"
#include "cases/suites/compiled.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/planner.h"
#include "cases/suites/dtensor/variations.h"
#include "reference/dtensor/local_view.h"
#include "reference/dtensor/redistribute.h"

namespace rankdiff {
namespace to_local_cases {
namespace {

bool gathers(const Case& c) { return c["call"] == "full_tensor"; }

// How the tensors that the call returns lie.
Placements local_placements(const Case& c) {
  return gathers(c) ? Placements(c.placements("from").size(), Replicate{}) : c.placements("from");
}

Placements labels_of(const Case& c) {
  return c.stated_placements("grad").value_or(gradient_placements(local_placements(c)));
}

bool labels_fit(const Case& c) { return shards_alike(labels_of(c), local_placements(c), c.shape().size()); }

void validate(const Case& c) {
  validate_tensor_case(c, {"from", "grad"});
  if (order_of(c) == 2 || is_squared(c) || (order_of(c) == 1 && gathers(c))) {
    require(labels_fit(c), "grad must shard as the returned tensors do");
  }
  if (is_squared(c)) {
    require(!has_partial(local_placements(c)),
            "squaring the terms of a Partial has no logical value; use chain=linear");
    require(std::ranges::all_of(partial_ops(labels_of(c)), is_linear),
            "chain=square needs a grad of Psum or Pavg");
  }
}

Plan plan(const Case& c, const Conventions& conventions) {
  DTensorPlanner planner(c, conventions);
  const DistTensor input = planner.feed_drawn("input", c.placements("from"), planner.recipe());
  const DistTensor output = gathers(c) ? full_tensor(input) : input;
  for (int rank = 0; rank < planner.mesh.size(); ++rank) {
    Expected expected =
        gathers(c) ? planner.expectation("output", output.locals[rank]) : Expected{{output.locals[rank]}};
    expected.signed_zero = true;
    planner.plan.checks.push_back(
        {"output", gathers(c) ? "L4" : "L1", LocalCheck{rank, std::move(expected)}});
  }
  if (planner.order == 0) return planner.plan;

  const Placements labels = labels_of(c);
  planner.consider(labels);
  planner.plan.may_refuse_if(!labels_fit(c), "L2: the stated placements do not fit the local gradients",
                             "output");
  const DistTensor gradient = planner.feed_drawn(
      "gradient", labels_fit(c) ? labels : gradient_placements(output.placements), planner.recipe());
  const DistTensor chained = planner.through_chain(output, gradient);
  const DistTensor labelled = to_local_backward(chained.locals, output, c.stated_placements("grad"));
  const DistTensor input_grad = gathers(c) ? redistribute_backward(labelled, input) : labelled;
  if (gathers(c)) {
    planner.plan.may_refuse_if(changes_partial(labels, input.placements),
                               "R4: one Partial operation meets another", "output");
    planner.expect("input_grad", "L4", input_grad, Holder::any_dtensor);
  } else if (!c.gives("grad") || planner.squared) {
    planner.expect("input_grad", "L2", input_grad, Holder::dtensor, input.placements);
  } else {
    planner.expect_exactly("input_grad", "L2", input_grad);
  }
  if (planner.order == 1) return planner.plan;

  planner.may_refuse_double_backward();
  const DistTensor second =
      planner.feed_drawn("second", gradient_placements(input_grad.placements), planner.recipe());
  const DistTensor carried = from_local_backward(second, labels, std::nullopt);
  planner.expect("gradient_grad", "L6", planner.through_chain(output, carried), Holder::plain);
  if (planner.squared)
    planner.expect("input_grad2", "L6", planner.through_chain(carried, gradient), Holder::any_dtensor);
  return planner.plan;
}

Strings placement_keys() { return {"from", "grad"}; }

std::vector<Move> moves(const Case& c) {
  if (!gathers(c)) return {};
  std::vector<Move> made = {{c.placements("from"), local_placements(c)}};
  if (order_of(c) > 0) made.push_back({labels_of(c), gradient_placements(c.placements("from"))});
  return made;
}

std::vector<CaseId> parts(const Case& c) {
  std::vector<CaseId> ids = redistributions(c, moves(c));
  if (!gathers(c)) return ids;
  ids.push_back(like(c, "redistribute")
                    .with("from", c["from"])
                    .with("order", c["order"])
                    .with("incoming", spell(labels_of(c))));
  ids.push_back(parse_case_id(c.id()).without({"call"}).with("from", spell(local_placements(c))));
  return ids;
}

Space space(const std::vector<int>& worlds) {
  Space space{tensor_factors(worlds)};
  auto& factors = space.factors;
  factors.push_back({"call", {"to_local", "full_tensor"}});
  append(factors, placement_factors("from", true));
  append(factors, autograd_factors([](const Picks& picks) {
           return picks["call"] == "full_tensor" || !any_placement(picks, "from", "P");
         }));
  append(factors, stated_gradient_factors("from", [](const Picks& picks, std::string_view value, int) {
           return value == "R" || value == "Psum" || value == "Pavg" || !picks.gives("chain");
         }));
  append(factors, closing_factors(true));

  space.smoke = {{"mesh=2", "shape=7|4x4", "call", "from=" + kOrdinary, "order=1", "grad"}};
  space.nightly = {{"mesh=2|3|2x2", "shape=7|4x4", "call", "from=" + kOrdinary, "order=1|2", "chain",
                    "grad=-|" + kOrdinary}};
  space.full = {"mesh",
                "flatten",
                "shape=scalar|1|4|7|0x4|5x3",
                "call",
                "from=" + kEveryKind,
                "order=1",
                "grad=-|" + kEveryKind};
  space.nightly_samples = 5000;
  return space;
}

std::vector<CompiledSample> compiled_samples() {
  return compiled_mesh_samples({{"shape", "4x4|5x3|1x6"},
                                {"order", "0|1"},
                                {"call", "to_local|full_tensor"},
                                {"layout", "contiguous|transposed"}},
                               {{"from", kOrdinary}, {"grad", "-|R|Psum"}}, 2);
}

}  // namespace
}  // namespace to_local_cases

Suite to_local_suite() {
  using namespace to_local_cases;
  Suite suite = {
      .name = "to_local",
      .keys = joined({tensor_keys(),
                      {sharded_key("from"), optional_key(replicated_key("grad")),
                       choice_key("call", {"to_local", "full_tensor"})},
                      autograd_keys(),
                      layout_keys(),
                      value_keys()}),
      .validate = validate,
      .plan = plan,
      .space = space,
      .derived_traits = [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
      .variations = [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); },
      .revisions = with_gpu_revisions({{.cases = "call=full_tensor order>=1", .only_allows_more = true}}),
      .calls =
          [](const CaseId&) {
            return Strings{"to_local", "full_tensor"};
          },
      .trait_phrases = tensor_trait_phrases()};
  return with_compiled_cases(std::move(suite), compiled_samples());
}

}  // namespace rankdiff
