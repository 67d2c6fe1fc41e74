// Two to six operators on DTensors, with views, aliases and writes in place, held against one process.
#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"
#include "cases/suites/operator/operands.h"
#include "cases/suites/sequence/steps.h"

namespace rankdiff {
namespace sequence_cases {
namespace {

std::vector<const SequenceStep*> steps_of(const Case& c) {
  std::vector<const SequenceStep*> steps;
  for (const std::string& name : split(c["steps"], ',')) steps.push_back(&step_named(name));
  return steps;
}

std::vector<Operand> operands(const Case& c) {
  return {{.shape = c.shape(), .placements = c.placements("a")},
          {.shape = c.shape(), .placements = c.placements("b")}};
}

std::vector<Key> keys() {
  const auto normalize = [](std::string_view text) {
    const Strings names = split(text, ',');
    require(names.size() <= kMostSequenceSteps, "a sequence has at most six steps");
    for (const std::string& name : names) step_named(name);
    return std::string(text);
  };
  std::vector<Key> own = {shape_key("4x8"), replicated_key("a"), replicated_key("b"),
                          with_role(Role::operand, {"steps", normalize, [](const Case&) { return "add"; }})};
  own[1].simpler = own[2].simpler = simpler_placements;
  return joined({mesh_keys(), own, compile_and_backward_keys(), {seed_key()}});
}

void validate(const Case& c) {
  validate_tensor_case(c, {});
  validate_compile_and_backward(c);
  require(c.elements() > 0, "the shape must have elements");
  validate_operand(c, "a", operands(c)[0]);
  validate_operand(c, "b", operands(c)[1]);
  std::vector<Shape> live(2, c.shape());
  for (const SequenceStep* step : steps_of(c)) {
    const Shape shape = live.back();
    require(take_step(*step, live),
            fmt::format("the step {} cannot take a tensor of shape {}", step->name, spell_shape(shape)));
    require(!step->is('m') || !c.flag("order"), "order=1 does not apply to a sequence that writes in place");
  }
}

Plan plan(const Case& c, const Conventions& /*conventions*/) {
  Plan plan = plan_against_twin(c, operands(c), {});
  std::vector<Argument::Table> calls;
  for (const SequenceStep* step : steps_of(c))
    calls.push_back({{"name", step->name}, {"source", step->call}, {"writes", step->is('m')}});
  plan.arguments["calls"] = calls;
  return plan;
}

Traits derived_traits(const Case& c) {
  Traits traits = operand_traits(c, operands(c));
  const Strings names = split(c["steps"], ',');
  for (const SequenceStep& step : sequence_steps())
    traits["has_" + step.name] = contains(names, step.name) ? "1" : "0";
  return traits;
}

// What fails in a step or two may be the last step's operator alone, on whatever placement it was given.
std::vector<CaseId> variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  std::vector<CaseId> ids = {id.without({"compile", "dynamic"}), id.without({"order", "incoming"})};
  const std::vector<const SequenceStep*> steps = steps_of(c);
  if (steps.size() > 2 || steps.back()->as_operator.empty()) return ids;
  CaseId alone = parse_case_id("operator/" + steps.back()->as_operator);
  for (const char* key : {"mesh", "shape", "order", "incoming", "compile", "dynamic"})
    alone = alone.with(key, c[key]);
  for (const std::string& a : Strings{c["a"], "R", "S0", "S1", "Psum", "Pavg", "Pmax"}) {
    ids.push_back(alone.with("a", a));
    ids.push_back(alone.with("a", a).with("b", c["b"]));
  }
  return ids;
}

Strings calls(const CaseId& id) {
  Strings names;
  for (const SequenceStep& step : sequence_steps()) {
    const std::string* steps = id.find("steps");
    if (steps != nullptr && contains(split(*steps, ','), step.name) && !step.as_operator.empty())
      add_once(names, *parse_case_id("operator/" + step.as_operator).find("op"));
  }
  return names;
}

}  // namespace
}  // namespace sequence_cases

Suite sequence_suite() {
  using namespace sequence_cases;
  return {.name = "sequence",
          .keys = keys(),
          .validate = validate,
          .plan = plan,
          .derived_traits = derived_traits,
          .variations = variations,
          .list = list_sequences,
          .calls = calls,
          .layer = 3,
          .draw = draw_sequence};
}

}  // namespace rankdiff
