// DTensor.redistribute, with its backward and double backward.
#include <algorithm>

#include "cases/suites/compiled.h"
#include "cases/suites/dtensor/factors.h"
#include "cases/suites/dtensor/planner.h"
#include "cases/suites/dtensor/variations.h"
#include "reference/dtensor/redistribute.h"

namespace rankdiff {
namespace redistribute_cases {
namespace {

void validate(const Case& c) {
  validate_tensor_case(c, order_of(c) > 0 ? Strings{"from", "to", "incoming", "incoming2"} : Strings{"from"},
                       {"to", "incoming", "incoming2"});
  require(c["mode"] == "dynamic" || order_of(c) == 0, "mode=static has only the forward; use order=0");
  require(c["mode"] == "dynamic" || !c.gives("compile"), "mode=static is Paddle's, and compile= is torch's");
  require(c["compile"] != "inductor" || !c.gives("backward_dtype"),
          "inductor may skip a cast to a narrower type and back; use compile=aot_eager with backward_dtype");
  for (const char* key : {"forward_dtype", "backward_dtype"}) {
    if (!c.gives(key)) continue;
    const auto is_signed = [](DType dtype) { return format_of(dtype).kind == Kind::signed_integer; };
    require((is_floating(c.dtype()) && is_floating(c.dtype(key))) ||
                (is_signed(c.dtype()) && is_signed(c.dtype(key)) && c["values"] == "small"),
            "forward_dtype and backward_dtype convert between floating types, or with values=small between "
            "signed integers");
    require(!is_squared(c), "chain=square is exact only without forward_dtype and backward_dtype");
  }
}

// Whether the forward reduces with one operation and leaves nothing pending, so that N7 can list its results.
bool can_round(const Case& c) {
  const Placements from = c.placements("from");
  return order_of(c) == 0 && has_partial(from) && !has_partial(c.placements("to")) &&
         !c.gives("forward_dtype") && std::ranges::count(from, Placement{Partial{ReduceOp::avg}}) == 0 &&
         !mixes_partials(from) && term_count(mesh_of(c), from) <= kMostRoundingTerms;
}

void plan_double_backward(DTensorPlanner& planner, const Case& c, const DistTensor& output,
                          const DistTensor& gradient, const DistTensor& input) {
  Recipe recipe = planner.recipe();
  recipe.exact_in = {gradient.dtype(), c.stated_dtype("backward_dtype").value_or(planner.dtype)};
  const DistTensor second = planner.feed_drawn("second", c.placements("incoming2"), recipe);
  planner.plan.may_refuse_if(changes_partial(second.placements, input.placements),
                             "R4: one Partial operation meets another", "output");

  const DistTensor carried = redistribute_double_backward(second, gradient);
  planner.expect("gradient_grad", "R6", planner.through_chain(output, carried), Holder::any_dtensor);
  if (planner.squared) {
    planner.expect("input_grad2", "R6",
                   redistribute_backward(planner.through_chain(carried, gradient), input),
                   Holder::any_dtensor);
  }
}

void plan_backward(DTensorPlanner& planner, const Case& c, const DistTensor& input,
                   const DistTensor& output) {
  const DType working_dtype = c.stated_dtype("backward_dtype").value_or(planner.dtype);
  planner.consider(working_dtype);
  Recipe recipe = planner.recipe();
  recipe.dtype = output.dtype();
  recipe.rounds_to = working_dtype;
  // A gradient that stays Partial is cast term by term, and fp8 overflow is a choice: neither may round at
  // the end.
  if (has_partial(input.placements) || is_fp8(planner.dtype)) recipe.exact_in = {planner.dtype};
  const DistTensor gradient = planner.feed_drawn("gradient", c.placements("incoming"), recipe);
  planner.plan.may_refuse_if(changes_partial(gradient.placements, input.placements),
                             "R4: one Partial operation meets another", "output");

  planner.expect("input_grad", c.gives("backward_dtype") ? "R5" : "R4",
                 redistribute_backward(planner.through_chain(output, gradient), input, working_dtype),
                 Holder::any_dtensor);
  if (planner.order == 2) plan_double_backward(planner, c, output, gradient, input);
}

Plan plan(const Case& c, const Conventions& conventions) {
  DTensorPlanner planner(c, conventions);
  const Placements from = c.placements("from");
  const Placements to = c.placements("to");
  const std::optional<DType> forward_dtype = c.stated_dtype("forward_dtype");
  planner.consider(forward_dtype.value_or(planner.dtype));
  planner.consider(to);
  planner.plan.may_refuse_if(creates_partial(from, to), "R3: the target has a new Partial");
  if (creates_partial(from, to)) {
    planner.spread();
    planner.lose_sign_of_zero();
  }

  Recipe recipe = planner.recipe();
  recipe.rounds_to = forward_dtype;
  const bool rounds = depends_on_order(recipe.values) && can_round(c);
  const DistTensor input = planner.draw(from, recipe, rounds);
  planner.feed("input", input);
  if (!planner.can_reach(to)) return planner.plan;

  const DistTensor output = redistribute(input, to, forward_dtype);
  Expected& expected = planner.expect("output", forward_dtype ? "R2" : "R1", output, Holder::dtensor);
  if (rounds) expected.alternatives = legal_reductions(partial_ops(from)[0], terms_of(input));
  if (planner.order > 0) plan_backward(planner, c, input, output);
  return planner.plan;
}

// A Partial target is kept from the source or made from a shard. On a mesh of one dimension it may also be
// one to refuse.
bool is_worth_asking(const Picks& picks, std::string_view target, int mesh_dim) {
  if (!target.starts_with('P')) return true;
  if (dims_in(picks["mesh"]) == 1) return true;
  const std::string_view source = placement_at(picks, "from", mesh_dim);
  return source == target || (target == "Psum" && source.starts_with('S'));
}

Strings placement_keys() { return {"from", "to", "incoming", "incoming2"}; }

std::vector<Move> moves(const Case& c) {
  std::vector<Move> made = {{c.placements("from"), c.placements("to")}};
  if (order_of(c) > 0) made.push_back({c.placements("incoming"), gradient_placements(c.placements("from"))});
  if (order_of(c) > 1)
    made.push_back({c.placements("incoming2"), gradient_placements(c.placements("incoming"))});
  return made;
}

std::vector<CaseId> parts(const Case& c) {
  std::vector<CaseId> ids = redistributions(c, moves(c));
  for (const char* op : {"all_gather_tensor", "all_reduce", "reduce_scatter_tensor"}) {
    if (has_partial(c.placements("from")) == (std::string_view(op) == "all_gather_tensor")) continue;
    ids.push_back(collective_like(c, op).with("entry", "functional"));
    if (std::string_view(op) != "all_reduce")
      ids.push_back(ids.back().with("op", op[0] == 'a' ? "all_gather_single" : "reduce_scatter_single"));
  }
  return ids;
}

Space space(const std::vector<int>& worlds) {
  Space space{tensor_factors(worlds)};
  auto& factors = space.factors;
  append(factors, placement_factors("from", true));
  append(factors, target_factors(is_worth_asking));
  append(factors, autograd_factors([](const Picks&) { return true; }));
  append(factors, placement_factors("incoming", false, [](const Picks& picks, std::string_view, int) {
           return picks["order"] != "0";
         }));
  append(factors, placement_factors("incoming2", false, [](const Picks& picks, std::string_view value, int) {
           return picks["order"] == "2" && (value == "R" || value == "S0" || value == "Psum");
         }));
  const auto converts = [](const Picks& picks) { return has_float_dtype(picks) && !picks.gives("chain"); };
  factors.push_back(factor_if("forward_dtype", {"bf16", "f16", "f32", "f64", "e4m3fn"}, converts));
  factors.back().isolated = {"e4m3fn"};
  factors.push_back(factor_if("backward_dtype", {"bf16", "f16", "f32", "f64"},
                              [=](const Picks& picks) { return picks["order"] != "0" && converts(picks); }));
  factors.push_back({"async", {"0", "1"}});
  append(factors, closing_factors(true));
  factors.back().values.emplace_back("rounding");
  narrow(factors, "values", [](const Picks& picks, std::string_view value) {
    return value != "rounding" || (has_float_dtype(picks) && picks["order"] == "0" &&
                                   placement_at(picks, "from", 0).starts_with('P'));
  });
  narrow(factors, "order", [](const Picks& picks, std::string_view value) {
    return value == "0" || !tries_missing_dims(picks);
  });

  const std::string from = "from=" + kOrdinary;
  const std::string to = "to=" + kOrdinary;
  space.smoke = {{"mesh=2", from, to, "order=2", "incoming=" + kOrdinary},
                 {"mesh=2", "dtype=f32|bf16", "from=S0|R", "order=1", "incoming=R|Psum",
                  "forward_dtype=-|bf16|f32", "backward_dtype=-|bf16|f32"},
                 {"mesh=2x2", "flatten", "shape=2|4|7", "from=R|S0|SS0x2|Psum", "to=R|S0"},
                 {"mesh=2", "shape=1x5", "from=R|S0|Psum", "to"}};
  space.nightly = {
      {"mesh=2|3|4", "shape=1|7|5x3|0x4", "from=" + kEveryKind, "to=" + kEveryKind, "order=1"},
      {"mesh=2x2", "flatten", "shape=2|4|5x3|4x4", "from=R|S0|S1|SS0x2|Psum", "to=R|S0|S1|SS0x2"},
      {"mesh=2|3", "dtype=f32|bf16|f64", "from=S0|Psum", "order=1|2", "incoming=R|Psum", "forward_dtype",
       "backward_dtype"}};
  space.full = {"mesh",     "flatten", "shape=scalar|1|4|7|0x4|5x3", "from=" + kEveryKind, "to=" + kEveryKind,
                "order=0|2"};
  space.nightly_samples = 9000;
  return space;
}

// Each move between shards on two mesh dimensions, with its backward. Smoke gives each one kind of gradient.
void list_moves_on_a_grid(Listing::Part part, const std::function<void(const CaseId&)>& visit) {
  const auto pairs_of = [](const std::string& values) {
    Strings pairs;
    for (const std::string& outer : split(values, '|')) {
      for (const std::string& inner : split(values, '|')) pairs.push_back(join({outer, inner}, ","));
    }
    return pairs;
  };
  const Strings gradients = pairs_of(kOrdinary);
  std::size_t count = 0;
  for (const std::string& from : pairs_of("R|S0|S1")) {
    for (const std::string& to : pairs_of("R|S0|S1")) {
      if (from == to) continue;
      const CaseId id{"redistribute",
                      {{"mesh", "2x2"}, {"shape", "6x7"}, {"from", from}, {"to", to}, {"order", "1"}}};
      if (part == Listing::Part::smoke) visit(id.with("incoming", gradients[count++ % gradients.size()]));
      if (part != Listing::Part::nightly) continue;
      for (const std::string& incoming : gradients) visit(id.with("incoming", incoming));
      visit(id.with("compile", "aot_eager"));
    }
  }
}

void list_compiled_reductions(const std::function<void(const CaseId&)>& visit) {
  for (const char* from : {"Psum", "Pavg", "Pmax", "Pmin", "Pprod"}) {
    for (const char* to : {"R", "S0", "S1"})
      visit({"redistribute",
             {{"mesh", "2"}, {"shape", "4x5"}, {"from", from}, {"to", to}, {"compile", "aot_eager"}}});
  }
}

// What the space leaves out: static programs, integers that change their type, and complex gradients.
void list_others(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.world == 1 || listing.world > 4) return;
  if (listing.world == 2 && listing.part == Listing::Part::nightly) list_compiled_reductions(visit);
  if (listing.world == 4) list_moves_on_a_grid(listing.part, visit);
  for (const std::string& from : split(kOrdinary, '|')) {
    for (const char* to : {"R", "S0", "S1"}) {
      const CaseId id{
          "redistribute",
          {{"mesh", std::to_string(listing.world)}, {"shape", "12x12"}, {"from", from}, {"to", to}}};
      if (listing.part == Listing::Part::smoke) visit(id.with("mode", "static"));
      if (listing.part != (listing.world == 2 ? Listing::Part::smoke : Listing::Part::nightly)) continue;
      visit(id.with("dtype", "i64").with("forward_dtype", "i32").with("values", "small"));
      visit(id.with("dtype", "c64").with("order", "1"));
    }
  }
}

std::vector<CompiledSample> compiled_samples() {
  return compiled_mesh_samples({{"shape", "4x4|5x3|1x6"},
                                {"order", "0|1"},
                                {"dtype", "f32|bf16"},
                                {"forward_dtype", "-|f16"},
                                {"backward_dtype", "-|f32"},
                                {"async", "0|1"},
                                {"layout", "contiguous|transposed"}},
                               {{"from", kOrdinary}, {"to", "R|S0|S1"}, {"incoming", "-|" + kOrdinary}}, 3);
}

}  // namespace
}  // namespace redistribute_cases

Suite redistribute_suite() {
  using namespace redistribute_cases;
  Suite suite = {.name = "redistribute",
                 .keys = joined({tensor_keys(),
                                 {sharded_key("from"), replicated_key("to")},
                                 autograd_keys(),
                                 {gradient_key("incoming", "to"), gradient_key("incoming2", "from"),
                                  optional_key(dtype_key("forward_dtype", "")),
                                  optional_key(dtype_key("backward_dtype", "")), flag_key("async")},
                                 layout_keys(),
                                 value_keys(),
                                 {choice_key("mode", {"dynamic", "static"})}}),
                 .validate = validate,
                 .plan = plan,
                 .space = space,
                 .derived_traits = [](const Case& c) { return tensor_traits(c, placement_keys(), moves(c)); },
                 .variations = [](const Case& c) { return tensor_variations(c, placement_keys(), parts(c)); },
                 .list = list_others,
                 .revisions = with_gpu_revisions({{.cases = "order>=1", .only_allows_more = true}}),
                 .calls =
                     [](const CaseId&) {
                       return Strings{"redistribute", "full_tensor", "parallelize_module"};
                     },
                 .trait_phrases = tensor_trait_phrases(),
                 .layer = 1};
  return with_compiled_cases(std::move(suite), compiled_samples());
}

}  // namespace rankdiff
