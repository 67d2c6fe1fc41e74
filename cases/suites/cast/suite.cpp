// Tensor.to between the floating formats, on one rank.
#include <fmt/core.h>

#include <cmath>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "cases/suites/cast/inputs.h"
#include "kernels/tensors.h"
#include "reference/numbers/single_rounding.h"

namespace rankdiff {
namespace {

Strings float_names() { return {"f32", "f64", "f16", "bf16", "e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"}; }

Key format_key(std::string name, const char* fallback) {
  Key key = with_role(Role::operand, dtype_choice_key(std::move(name), float_names()));
  key.fallback = [fallback](const Case&) { return fallback; };
  return key;
}

Key position_key(std::string name, std::int64_t least, std::int64_t most) {
  return {std::move(name),
          [=](std::string_view text) { return std::to_string(parse_bounded(text, least, most)); },
          [](const Case&) { return "0"; }};
}

std::string normalized_number(std::string_view text) {
  const std::string number(text);
  char* end = nullptr;
  const double value = std::strtod(number.c_str(), &end);
  if (*end != '\0') throw UsageError("it is not a number such as 464.5, -1e-9, inf or nan");
  return fmt::format("{}", value);
}

void validate_cast(const Case& c) {
  require(c["values"] != "all" || c["from"] != "f64",
          "f64 has too many patterns for values=all; use values=random");
  require(!c.gives("input") || (c["values"] == "edges" && c["first"] == "0" && !c.gives("count")),
          "input= stands alone; leave values, first and count out");
  require(c["seed"] == "0" || c["values"] == "random", "only values=random takes a seed");
  if (c["first"] == "0" && !c.gives("count")) return;
  require(cast_input_count(c) > 0 && std::stoll(c["first"]) + cast_input_count(c) <= cast_list_size(c),
          fmt::format("first and count must stay within the {} inputs of values={}", cast_list_size(c),
                      c["values"]));
}

// N3: a build may round once or twice, but must treat all elements alike.
void allow_single_rounding(Expected& expected, const Tensor& input, DType to) {
  std::vector<Tensor> once = {cast_rounding_once(input, to, false)};
  if (is_fp8(to)) once.push_back(cast_rounding_once(input, to, true));
  std::vector<Tensor> twice = expected.alternatives;
  twice.resize(once.size(), expected.alternatives[0]);
  if (once == twice) return;
  expected.alternatives = std::move(twice);
  expected.alternatives.insert(expected.alternatives.end(), once.begin(), once.end());
  expected.methods = {"f64 is rounded twice, through f32",
                      "f64 is rounded once, instead of twice through f32"};
}

Plan plan_cast(const Case& c, const Conventions& /*conventions*/) {
  const Tensor input = cast_inputs(c);
  const DType to = c.dtype("to");
  Expected expected{{kernels::cast(input, to)}};
  if (is_fp8(to)) {  // N9
    Tensor saturated = kernels::saturating_cast(input, to);
    const Bits magnitude = sign_bit(input.dtype) - 1;
    std::optional<std::size_t> least;
    for (std::size_t i = 0; i < input.elements.size(); ++i) {
      if (saturated.elements[i] == expected.alternatives[0].elements[i]) continue;
      if (!least || (input.elements[i] & magnitude) < (input.elements[*least] & magnitude)) least = i;
    }
    if (least) {
      expected.choice = {*least,
                         fmt::format("{} {}", c["from"], spell_element(input.dtype, input.elements[*least]))};
      expected.alternatives.push_back(std::move(saturated));
    }
  }
  if (input.dtype == DType::f64 && format_of(to).bytes < 4) allow_single_rounding(expected, input, to);
  Plan plan{{{}}};
  plan.buffers[0].push_back({"input", lay_out(input, layout_of(c), 0)});
  plan.checks.push_back({"output", "N3", LocalCheck{0, std::move(expected)}});
  return plan;
}

void list_casts(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  if (listing.world != 1) return;
  for (const std::string& from : float_names()) {
    for (const std::string& to : float_names()) {
      if (from == to) continue;
      const CaseId pair{"cast", {{"from", from}, {"to", to}}};
      const int bytes = format_of(parse_dtype(from)).bytes;
      if (listing.part == Listing::Part::smoke) {
        visit(pair);
        visit(pair.with("layout", "strided"));
        // The one input at which a change of the overflow rule first shows.
        const std::optional<Bits> first = first_overflow(parse_dtype(from), parse_dtype(to));
        if (first && is_fp8(parse_dtype(to)))
          visit(pair.with("input", spell_element(parse_dtype(from), *first)));
      } else if (listing.part == Listing::Part::nightly) {
        visit(pair.with("layout", "offset"));
        for (const char* layout : {"contiguous", "strided"}) {
          if (bytes >= 2) visit(pair.with("values", bytes == 2 ? "all" : "random").with("layout", layout));
        }
      } else if (listing.part == Listing::Part::seeded && bytes > 2) {
        visit(pair.with("values", "random").with("seed", std::to_string(listing.seed % 1000000000)));
      }
      for (std::int64_t first = 0;
           listing.part == Listing::Part::full && from == "f32" && first < std::int64_t{1} << 32;
           first += kCastPart)
        visit(pair.with("values", "all").with("first", std::to_string(first)));
    }
  }
}

Traits cast_traits(const Case& c) {
  const std::optional<Bits> first = first_overflow(c.dtype("from"), c.dtype("to"));
  const bool beyond = c.gives("input") ? overflows(cast_inputs(c).elements[0], c.dtype("from"), c.dtype("to"))
                                       : first.has_value();
  return {{"elements", std::to_string(cast_input_count(c))}, {"overflows", beyond ? "1" : "0"}};
}

// Either half of the inputs, and in the end the one input by its value.
std::vector<CaseId> cast_variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  const std::int64_t first = std::stoll(c["first"]);
  const std::int64_t count = cast_input_count(c);
  if (count == 1) {
    const std::string input = spell_element(c.dtype("from"), cast_inputs(c).elements[0]);
    return {id.without({"values", "seed", "first", "count"}).with("input", input)};
  }
  return {
      id.with("count", std::to_string(count - count / 2)),
      id.with("first", std::to_string(first + count / 2)).with("count", std::to_string(count - count / 2))};
}

Strings cast_calls(const CaseId& id) {
  const std::string& to = *id.find("to");
  return {to.starts_with('e') ? "float8_" + to : to == "bf16" ? "bfloat16" : "float" + to.substr(1)};
}

}  // namespace

Suite cast_suite() {
  return {
      .name = "cast",
      .keys = {format_key("from", "f32"), format_key("to", "e4m3fn"),
               choice_key("layout", {"contiguous", "strided", "offset"}),
               with_role(Role::single_input, optional_key({"input", normalized_number})),
               with_role(Role::values, choice_key("values", {"edges", "all", "random"})),
               with_role(Role::sample, position_key("first", 0, (std::int64_t{1} << 32) - 1)),
               with_role(Role::sample, optional_key(position_key("count", 1, 4 * kCastPart))), seed_key()},
      .validate = validate_cast,
      .plan = plan_cast,
      .derived_traits = cast_traits,
      .variations = cast_variations,
      .list = list_casts,
      .revisions = {{.cases = "from=f64 to!=f32|f64", .only_allows_more = true}},
      .calls = cast_calls,
      .trait_phrases = {{"overflows=1", "an input overflows"}}};
}

}  // namespace rankdiff
