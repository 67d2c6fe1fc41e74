// DTensor.from_local, with the placements of its gradient.
#include "cases/suites/compiled.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/planner.h"
#include "cases/suites/dtensor/variations.h"
#include "reference/dtensor/local_view.h"
#include "reference/dtensor/redistribute.h"

namespace rankdiff {
namespace from_local_cases {
namespace {

void validate(const Case& c) {
  validate_tensor_case(c, {"to", "grad", "incoming"});
  require(!c.gives("grad") || shards_alike(c.placements("grad"), c.placements("to"), c.shape().size()),
          "grad must shard as to does, since a gradient has its tensor's shape");
  require(!c.flag("infer") || shards_evenly(c.shape(), mesh_of(c), c.placements("to")),
          "infer=1 leaves the shape out, which is allowed for even shards only");
}

// L1: with run_check, each replica is overwritten by the first. The others start with other values.
void feed_with_decoys(DTensorPlanner& planner, const DistTensor& input) {
  const DistTensor decoy = planner.draw(gradient_placements(input.placements), planner.recipe());
  DistTensor given = input;
  std::vector<int> receivers;
  for (int rank = 0; rank < planner.mesh.size(); ++rank) {
    const Indices coordinate = coordinate_of(planner.mesh, rank);
    for (std::size_t i = 0; i < coordinate.size(); ++i) {
      if (coordinate[i] == 0 || input.placements[i] != Placement{Replicate{}}) continue;
      given.locals[rank] = decoy.locals[rank];
      receivers.push_back(rank);
    }
  }
  // D1: where ranks fall along a mesh dimension, which of them is the first is open.
  planner.feed("input", rises_along_every_dim(planner.mesh) ? given : input, receivers);
}

Plan plan(const Case& c, const Conventions& conventions) {
  DTensorPlanner planner(c, conventions);
  const Placements to = c.placements("to");
  const DistTensor input = planner.draw(to, planner.recipe());
  if (c.flag("run_check")) {
    planner.plan.may_refuse_if(c.flag("infer") && c["layout_ranks"] != "all",
                               "L1: run_check may insist on equal strides");
    feed_with_decoys(planner, input);
  } else {
    planner.feed("input", input);
  }
  const DistTensor output = from_local(input.locals, planner.mesh, to, planner.shape);
  planner.expect_exactly("output", "L1", output);
  if (planner.order == 0) return planner.plan;

  const StatedPlacements stated = c.stated_placements("grad");
  if (stated && has_partial(*stated)) {
    planner.consider(*stated);
    planner.plan.may_refuse_if(creates_partial(c.placements("incoming"), *stated) || planner.squared,
                               "R3: the gradient needs a new Partial", "output");
    planner.spread();
    planner.lose_sign_of_zero();
  }
  const DistTensor gradient = planner.feed_drawn("gradient", c.placements("incoming"), planner.recipe());
  planner.expect("input_grad", "L3", from_local_backward(planner.through_chain(output, gradient), to, stated),
                 Holder::plain);
  if (planner.order == 1) return planner.plan;

  planner.may_refuse_double_backward();
  const DistTensor second = planner.feed_drawn("second", gradient_placements(to), planner.recipe());
  planner.expect("gradient_grad", "L6", planner.through_chain(output, second), Holder::any_dtensor);
  if (planner.squared) {
    planner.expect("input_grad2", "L6",
                   from_local_backward(planner.through_chain(second, gradient), to, stated), Holder::plain);
  }
  return planner.plan;
}

Strings placement_keys() { return {"to", "grad", "incoming"}; }

std::vector<Move> moves(const Case& c) {
  if (order_of(c) == 0) return {};
  return {{c.placements("incoming"),
           c.stated_placements("grad").value_or(gradient_placements(c.placements("to")))}};
}

std::vector<CaseId> parts(const Case& c) { return redistributions(c, moves(c)); }

Space space(const std::vector<int>& worlds) {
  Space space{tensor_factors(worlds)};
  auto& factors = space.factors;
  append(factors, placement_factors("to", true));
  factors.push_back(factor_if("infer", {"1"}, [](const Picks& picks) { return is_even(picks, "to"); }));
  factors.push_back({"run_check", {"0", "1"}});
  append(factors, autograd_factors([](const Picks&) { return true; }));
  append(factors, stated_gradient_factors("to"));
  append(factors, placement_factors("incoming", false, [](const Picks& picks, std::string_view, int) {
           return picks["order"] != "0";
         }));
  append(factors, closing_factors(true));

  space.smoke = {
      {"mesh=2", "shape=5x3", "to=" + kOrdinary, "order=1", "grad=-|R|Psum", "incoming=" + kOrdinary}};
  space.nightly = {
      {"mesh=2|3", "shape=7|4x4", "to=" + kEveryKind, "order=1|2", "chain", "incoming=" + kEveryKind}};
  space.full = {"mesh", "shape=scalar|1|4|7|0x4|5x3", "to=" + kEveryKind, "order=1", "incoming=" + kOrdinary};
  space.nightly_samples = 5000;
  return space;
}

std::vector<CompiledSample> compiled_samples() {
  return compiled_mesh_samples(
      {{"shape", "4x4|5x3|1x6"}, {"order", "0|1"}, {"infer", "0|1"}, {"layout", "contiguous|transposed"}},
      {{"to", kOrdinary}, {"grad", "-|R|Psum"}, {"incoming", "-|" + kOrdinary}}, 2);
}

}  // namespace
}  // namespace from_local_cases

Suite from_local_suite() {
  using namespace from_local_cases;
  Suite suite = {.name = "from_local",
                 .keys = joined({tensor_keys(),
                                 {sharded_key("to"), optional_key(replicated_key("grad")), flag_key("infer"),
                                  flag_key("run_check")},
                                 autograd_keys(),
                                 {gradient_key("incoming", "to")},
                                 layout_keys(),
                                 value_keys()}),
                 .validate = validate,
                 .plan = plan,
                 .space = space,
                 .derived_traits = [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
                 .variations = [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); },
                 .revisions = with_gpu_revisions(),
                 .trait_phrases = tensor_trait_phrases()};
  return with_compiled_cases(std::move(suite), compiled_samples());
}

}  // namespace rankdiff
