// DTensor.from_local, with the placements of its gradient.
#include "cases/suites/catalog.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/scene.h"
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
void feed_with_decoys(Scene& scene, const DistTensor& input) {
  const DistTensor decoy = scene.draw(gradient_placements(input.placements), scene.recipe());
  DistTensor given = input;
  std::vector<int> receivers;
  for (int rank = 0; rank < scene.mesh.size(); ++rank) {
    const Indices coordinate = coordinate_of(scene.mesh, rank);
    for (std::size_t i = 0; i < coordinate.size(); ++i) {
      if (coordinate[i] == 0 || input.placements[i] != Placement{Replicate{}}) continue;
      given.locals[rank] = decoy.locals[rank];
      receivers.push_back(rank);
    }
  }
  // D1: where ranks fall along a mesh dimension, which of them is the first is open.
  scene.feed("input", rises_along_every_dim(scene.mesh) ? given : input, receivers);
}

Plan plan(const Case& c, const Conventions& conventions) {
  Scene scene(c, conventions);
  const Placements to = c.placements("to");
  const DistTensor input = scene.draw(to, scene.recipe());
  if (c.flag("run_check")) {
    scene.plan.may_refuse_if(c.flag("infer") && c["layout_ranks"] != "all",
                             "L1: run_check may insist on equal strides");
    feed_with_decoys(scene, input);
  } else {
    scene.feed("input", input);
  }
  const DistTensor output = from_local(input.locals, scene.mesh, to, scene.shape);
  scene.expect_exactly("output", "L1", output);
  if (scene.order == 0) return scene.plan;

  const StatedPlacements stated = c.stated_placements("grad");
  if (stated && has_partial(*stated)) {
    scene.consider(*stated);
    scene.plan.may_refuse_if(creates_partial(c.placements("incoming"), *stated) || scene.squared,
                             "R3: the gradient needs a new Partial", "output");
    scene.spread();
    scene.lose_sign_of_zero();
  }
  const DistTensor gradient = scene.feed_drawn("gradient", c.placements("incoming"), scene.recipe());
  scene.expect("input_grad", "L3", from_local_backward(scene.through_chain(output, gradient), to, stated),
               Holder::plain);
  if (scene.order == 1) return scene.plan;

  scene.excuse_double_backward();
  const DistTensor second = scene.feed_drawn("second", gradient_placements(to), scene.recipe());
  scene.expect("gradient_grad", "L6", scene.through_chain(output, second), Holder::any_dtensor);
  if (scene.squared) {
    scene.expect("input_grad2", "L6", from_local_backward(scene.through_chain(second, gradient), to, stated),
                 Holder::plain);
  }
  return scene.plan;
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

}  // namespace
}  // namespace from_local_cases

Suite from_local_suite() {
  using namespace from_local_cases;
  return {"from_local",
          joined({tensor_keys(),
                  {sharded_key("to"), optional_key(replicated_key("grad")), flag_key("infer"),
                   flag_key("run_check")},
                  autograd_keys(),
                  {gradient_key("incoming", "to")},
                  layout_keys(),
                  value_keys()}),
          validate,
          plan,
          space,
          [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
          [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); }};
}

}  // namespace rankdiff
