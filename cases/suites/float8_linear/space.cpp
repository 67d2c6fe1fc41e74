// What the tiers vary in the `float8_linear` suite.
#include "cases/core/factors.h"
#include "cases/core/notation.h"
#include "cases/suites/float8_linear/layer.h"

namespace rankdiff {
namespace {

using Value = std::string_view;

bool is_tensor_parallel(const Picks& picks) {
  return picks["parallel"] == "colwise" || picks["parallel"] == "rowwise";
}

// The sets of slots that the bits of 1 to 2^count - 1 pick.
Strings subsets_of(const Strings& slots) {
  Strings subsets;
  for (std::size_t bits = 1; bits < std::size_t{1} << slots.size(); ++bits) {
    Strings chosen;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if ((bits >> i & 1) != 0) chosen.push_back(slots[i]);
    }
    subsets.push_back(join(chosen, ","));
  }
  return subsets;
}

std::vector<Factor> layer_factors(const Strings& worlds) {
  const auto always = [](const Picks&) { return true; };
  const Factor parallel{
      "parallel", {std::string(kOmitted), "colwise", "rowwise", "fsdp"}, [](const Picks& picks, Value value) {
        return (value == kOmitted) == (picks["world"] == "1");
      }};
  const Factor shape{"shape",
                     {"16x32x16", "48x48x48", "64x64x64", "2x2x2", "6x7x3", "18x33x17"},
                     [](const Picks& picks, Value value) {
                       if (!picks.gives("parallel")) return true;
                       const std::int64_t world = parse_integer(picks["world"]).value_or(1);
                       const Shape extents = parse_shape(value);
                       if (!is_tensor_parallel(picks))
                         return element_count(extents) < 20000;  // every order of an average is tried
                       return std::ranges::all_of(extents,
                                                  [&](std::int64_t extent) { return extent % world == 0; });
                     }};
  return {
      {"world", worlds},
      parallel,
      shape,
      {"dtype", {"f32", "bf16"}},
      factor_if("autocast", {"bf16", "f16"}, always),
      {"recipe", {"tensorwise", "rowwise", "rowwise_with_gw_hp"}},
      factor_if("disabled", subsets_of({"weight", "weight_for_grad_input", "input_for_grad_weight"}), always),
      {"emulate", {"0", "1"}},
      factor_if("bias", {"1"}, [](const Picks& picks) { return picks["parallel"] != "rowwise"; }),
      factor_if("batch", {"2"}, always),
      {"pad", {"0", "1"}},
      factor_if("fp8_comm", {"1"},
                [](const Picks& picks) {
                  return picks.gives("parallel") && picks["recipe"] == "tensorwise" &&
                         !picks.gives("disabled") &&
                         (!is_tensor_parallel(picks) || (!picks.gives("autocast") && !picks.gives("bias")));
                }),
      factor_if("sequence", {"1"},
                [](const Picks& picks) { return picks["parallel"] == "colwise" && !picks.gives("batch"); })};
}

std::vector<Factor> input_factors() {
  Factor amax = factor_if("amax", {"zero", "tiny", "inf", "nan"}, {});
  amax.allows = [](const Picks& picks, Value value) {
    return (value != "inf" && value != "nan") || !picks.gives("parallel");
  };
  amax.isolated = {"zero", "tiny", "inf", "nan"};
  Factor dense = factor_if("dense", {"weight", "grad"}, {});
  dense.allows = [](const Picks& picks, Value value) {
    return value == kOmitted || (picks.gives("values") && (value != "grad" || !picks.gives("bias")));
  };
  Factor place =
      factor_if("amax_in", {"weight", "grad"}, [](const Picks& picks) { return picks.gives("amax"); });
  place.isolated = {"weight", "grad"};
  place.refines = "amax";
  return {amax, place, factor_if("values", {"monomial"}, [](const Picks&) { return true; }), dense};
}

}  // namespace

Space float8_linear_space(const std::vector<int>& worlds) {
  Strings usable;
  for (const int world : {1, 2, 3, 4}) {
    if (std::ranges::count(worlds, world) > 0) usable.push_back(std::to_string(world));
  }
  if (usable.empty()) return {};
  Space space{layer_factors(usable)};
  append(space.factors, input_factors());
  space.smoke = {{"dtype", "autocast", "disabled", "recipe=tensorwise|rowwise", "emulate"},
                 {"recipe", "emulate", "values=monomial", "dense"},
                 {"recipe=tensorwise|rowwise", "amax", "amax_in"},
                 {"world=2", "parallel", "recipe", "fp8_comm", "values"},
                 {"world=2|3", "parallel=fsdp", "shape", "bias=1", "fp8_comm=1"}};
  space.nightly = {{"dtype", "autocast", "disabled", "recipe", "emulate", "bias", "values"},
                   {"world=2|3|4", "parallel", "autocast", "recipe", "disabled"}};
  space.full = {"world",   "parallel", "dtype", "autocast", "recipe", "disabled",
                "emulate", "bias",     "batch", "fp8_comm", "values", "dense"};
  space.nightly_samples = 2000;
  return space;
}

// The cases that stand apart from the layer's space: refusals, saturation and compilation.
void list_float8_linear(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.world != 1) return;
  const CaseId base{"float8_linear", {}};
  if (listing.part == Listing::Part::nightly) {
    visit(base.with("compile", "inductor").with("bias", "1"));
    for (const char* recipe : {"rowwise", "rowwise_with_gw_hp"})
      visit(base.with("compile", "aot_eager")
                .with("recipe", recipe)
                .with("dtype", "bf16")
                .with("values", "monomial"));
  }
  if (listing.part != Listing::Part::smoke) return;
  visit(base.with("compile", "aot_eager").with("bias", "1"));
  for (const std::string& slots : subsets_of(cast_slots())) {
    const auto is_off = [named = split(slots, ',')](std::size_t slot) {
      return contains(named, cast_slots()[slot]);
    };
    if (is_off(0) != is_off(1) || is_off(2) != is_off(3) || is_off(4) != is_off(5))
      visit(base.with("disabled", slots).with("paired", "0"));
  }
  for (const char* format : {"e4m3fn", "e5m2"}) {
    for (const char* dtype : {"f32", "bf16"}) {
      for (const char* amax : {"normal", "inf", "nan"})
        visit(base.with("saturate", format).with("dtype", dtype).with("amax", amax));
    }
  }
}

}  // namespace rankdiff
