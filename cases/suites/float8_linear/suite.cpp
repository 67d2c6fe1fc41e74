// The keys of the `float8_linear` suite, and which of them go together.
#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "cases/suites/float8_linear/layer.h"
#include "kernels/tensors.h"

namespace rankdiff {
namespace {

std::string normalized_slots(std::string_view text) {
  const Strings given = split(text, ',');
  for (const std::string& slot : given) {
    if (!contains(cast_slots(), slot)) throw UsageError(hint(slot, cast_slots()));
  }
  Strings sorted = cast_slots();
  std::erase_if(sorted, [&](const std::string& slot) { return !contains(given, slot); });
  return join(sorted, ",");
}

Key layer_world_key() {
  Key key = world_key(1, kMostRoundingTerms);
  key.fallback = [](const Case& c) { return c.gives("parallel") ? "2" : "1"; };
  return key;
}

// Monomial inputs are the default where window inputs would not be exact.
bool needs_monomials(const Case& c) {
  const bool sums_over_ranks = c["parallel"] == "colwise" || c["parallel"] == "rowwise";
  const bool rounds = compute_type(c) != DType::f32 || (!c.flag("emulate") && c["recipe"] != "tensorwise");
  return c["amax"] == "tiny" || c.gives("saturate") || (sums_over_ranks && rounds);
}

Key values_key() {
  Key key = with_role(Role::values, choice_key("values", {"window", "monomial"}));
  key.fallback = [](const Case& c) { return needs_monomials(c) ? "monomial" : "window"; };
  return key;
}

void validate_parallel(const Case& c) {
  const Shape shape = c.shape();
  const std::string& parallel = c["parallel"];
  require(c.gives("parallel") || (c.world() == 1 && !c.flag("fp8_comm")),
          "several ranks and fp8_comm=1 need parallel=colwise, rowwise or fsdp");
  require(!c.flag("sequence") || (parallel == "colwise" && c["batch"] == "0"),
          "sequence=1 needs parallel=colwise and a 2-D input");
  if (!c.gives("parallel")) return;
  require((parallel == "fsdp" || shape[parallel == "colwise" ? 2 : 1] % c.world() == 0) &&
              (!c.flag("sequence") || shape[0] % c.world() == 0),
          "the ranks must divide the extents that tensor parallelism shards");
  require(c["amax"] != "inf" && c["amax"] != "nan",
          "a maximum over ranks leaves NaN open; use amax=inf and nan on one rank");
  require(!c.flag("bias") || parallel != "rowwise",
          "how a bias joins a Partial output is open; use bias=0 with parallel=rowwise");
  require(!c.gives("compile") && !c.gives("saturate"), "compile and saturate run on one rank");
  require(!c.flag("fp8_comm") || (c["recipe"] == "tensorwise" && !c.gives("disabled") &&
                                  (parallel == "fsdp" || (!c.gives("autocast") && !c.flag("bias")))),
          "fp8_comm=1 needs recipe=tensorwise with every cast on, and under tensor parallelism no autocast "
          "and no bias");
}

void validate_layer(const Case& c) {
  const Shape shape = c.shape();
  require(shape.size() == 3 && std::ranges::min(shape) >= 1 && std::ranges::max(shape) <= 64,
          "shape is tokens x input features x output features, each from 1 to 64");
  require(c["batch"] == "0" || shape[0] % c.integer("batch") == 0, "batch must divide the tokens");
  require(c["values"] == "monomial" || !needs_monomials(c),
          "the sums of this case are exact only with values=monomial");
  require(c["values"] == "monomial" || c["dense"] == "input", "dense= applies to values=monomial");
  require(c["dense"] != "grad" || !c.flag("bias"),
          "the bias gradient of a dense gradient is not exact; use bias=0");
  require(c["amax"] != "normal" || c["amax_in"] == "input", "amax_in= needs amax=zero, tiny, inf or nan");
  require(!c.gives("compile") || !c.gives("autocast"),
          "a compiled backward inherits autocast; use autocast=none with compile=");
  require(c["compile"] != "inductor" ||
              (c["dtype"] == "f32" && c["values"] == "window" && c["recipe"] == "tensorwise"),
          "inductor may drop roundings, so it needs dtype=f32, recipe=tensorwise and values=window");
  require(!c.gives("saturate") || (!c.gives("autocast") && !c.gives("compile") && !c.gives("disabled")),
          "saturate= only quantises the input; leave autocast, compile and disabled out");
  validate_parallel(c);
}

Traits layer_traits(const Case& c) {
  const std::optional<Float8Linear> layer = c.gives("saturate") ? std::nullopt : layer_of(c);
  const auto precision = [&](GemmCasts Float8Linear::*gemm) {
    return !layer ? "none" : (*layer).*gemm ? "fp8" : "high";
  };
  return {{"output_gemm", precision(&Float8Linear::output)},
          {"grad_input_gemm", precision(&Float8Linear::grad_input)},
          {"grad_weight_gemm", precision(&Float8Linear::grad_weight)},
          {"uneven", c["parallel"] == "fsdp" && c.shape()[2] % c.world() != 0 ? "1" : "0"},
          {"autocast_differs", compute_type(c) != c.dtype() ? "1" : "0"}};
}

std::vector<CaseId> layer_variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  return {id.without({"parallel", "world", "fp8_comm", "sequence"}),
          id.with("world", "2").with("shape", "2x2x2"), id.without({"values", "dense"})};
}

}  // namespace

Suite float8_linear_suite() {
  return {.name = "float8_linear",
          .keys = {shape_key("16x32x16"),
                   optional_key(choice_key("parallel", {"colwise", "rowwise", "fsdp"})),
                   layer_world_key(),
                   dtype_choice_key("dtype", {"f32", "bf16"}),
                   optional_key(choice_key("autocast", {"bf16", "f16"})),
                   choice_key("recipe", {"tensorwise", "rowwise", "rowwise_with_gw_hp"}),
                   optional_key({"disabled", normalized_slots}),
                   choice_key("paired", {"1", "0"}),
                   flag_key("emulate"),
                   flag_key("bias"),
                   integer_key("batch", 0, 0, 64),
                   flag_key("pad"),
                   flag_key("fp8_comm"),
                   flag_key("sequence"),
                   optional_key(choice_key("compile", {"aot_eager", "inductor"})),
                   optional_key(choice_key("saturate", {"e4m3fn", "e5m2"})),
                   choice_key("amax", {"normal", "zero", "tiny", "inf", "nan"}),
                   choice_key("amax_in", {"input", "weight", "grad"}),
                   values_key(),
                   choice_key("dense", {"input", "weight", "grad"}),
                   seed_key()},
          .validate = validate_layer,
          .plan =
              [](const Case& c, const Conventions& conventions) {
                return plan_float8_linear(c, conventions, kernels::float8_steps());
              },
          .space = float8_linear_space,
          .derived_traits = layer_traits,
          .variations = layer_variations,
          .list = list_float8_linear,
          .revisions = {{.cases = "saturate=none", .only_allows_more = true}},
          .calls =
              [](const CaseId&) {
                return Strings{"convert_to_float8_training", "Float8Linear"};
              },
          .trait_phrases = {{"autocast_differs=1", "autocast is to another type than the weight's"}}};
}

}  // namespace rankdiff
