// One torch operator on DTensors, forward and backward, held against the same call in one process.
#include <fmt/core.h>

#include <bit>

#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "cases/suites/dtensor/keys.h"
#include "cases/suites/operator/call.h"

namespace rankdiff {
namespace operator_cases {
namespace {

const Strings kTypes = {"f64", "f32", "bf16", "i64"};

Key op_key() {
  Strings names = {"add"};
  for (const Operator& op : operators()) {
    if (op.is_default_variant() && op.name != names[0]) names.push_back(op.name);
  }
  return subject_key("op", names);
}

Key text_key(const char* name) {
  return {name, [](std::string_view text) { return std::string(text); }};
}

Key variant_key() {
  Key key = text_key("variant");
  key.fallback = [](const Case& c) { return variants_of(c["op"]).at(0)->variant; };
  return key;
}

Key before_key() {
  const auto normalize = [](std::string_view text) {
    static const Strings changing = {"shape", "dtype", "dim",    "keepdim", "options",
                                     "other", "a",     "layout", "seed"};
    const Strings change = split(text, ':');
    require(change.size() >= 2 && contains(changing, change[0]),
            "it must be KEY:VALUE, for one of " + join(changing, ", "));
    return std::string(text);
  };
  return optional_key({"before", normalize});
}

Key other_dtype_key() {
  Key key = choice_key("other_dtype", kTypes);
  key.fallback = [](const Case& c) { return c["dtype"]; };
  return key;
}

std::vector<Key> keys() {
  std::vector<Key> placements;
  for (const std::string& name : kOperandNames) {
    placements.push_back(replicated_key(name));
    placements.back().simpler = simpler_placements;
  }
  return joined(
      {{op_key(), variant_key(), choice_key("form", {"functional", "inplace", "out"})},
       mesh_keys(),
       {shape_key("4x6"), dtype_choice_key("dtype", kTypes), other_dtype_key()},
       placements,
       {choice_key("other", {"same", "row", "column", "slab", "larger", "scalar", "plain", "number", "a"}),
        choice_key("out", {"same", "R", "S0", "S-1", "Psum", "a", "b"}),
        integer_key("dim", 0, -kMostDims, kMostDims - 1), flag_key("keepdim"),
        optional_key(text_key("options")), flag_key("keywords"), flag_key("write"), flag_key("again"),
        choice_key("layout", {"contiguous", "transposed", "others_transposed"}), flag_key("inference")},
       compile_and_backward_keys({"inside"}),
       {choice_key("frozen", {"none", "a", "b", "c"}), before_key(), seed_key()}});
}

// O2: a Replicate may be split into equal terms, which is exact only among a power of two.
bool splits_exactly(const Case& c) { return std::has_single_bit(static_cast<unsigned>(c.world())); }

bool has_type(const Case& c, std::string_view dtype) {
  return c["dtype"] == dtype || c["other_dtype"] == dtype;
}

bool is_exact(const Case& c) {
  const Operator& op = operator_of(c);
  return (op.is('x') || (op.is('w') && !has_type(c, "bf16"))) && splits_exactly(c);
}

// O2.
TwinCheck check_for(const Case& c) {
  if (is_exact(c)) return {.by_bits = true};
  if (has_type(c, "bf16")) return {.least_scale = operator_of(c).is('w') ? 8.0 : 1.0, .bound = 0x1p-3};
  return {.bound = has_type(c, "f32") ? 0x1p-12 : kTwinBound};
}

void validate_options(const Case& c, const Operator& op) {
  const std::string call = "op=" + op.name;
  const auto applies_if = [&](bool condition, const char* key) {
    if (!condition) require_default(c, key, call);
  };
  applies_if(contains(op.forms(), c["form"]), "form");
  applies_if(op.says("DIM"), "dim");
  applies_if(op.says("KEEP"), "keepdim");
  applies_if(op.says("?="), "keywords");
  applies_if(op.broadcasts() && (op.is('n') || c["other"] != "number"), "other");
  applies_if(c["other"] != "a" || op.operands[0].values == op.operands[1].values, "other");
  applies_if(op.is('g'), "order");
  applies_if(c["frozen"] == kNone || c["frozen"][0] - 'a' < std::ssize(op.operands), "frozen");
  applies_if(c["form"] == "functional" && !op.is('m') && !op.is('r') && !c.flag("write"), "again");
  applies_if(op.is('a') && c["form"] == "functional" && !c.flag("order"), "write");
  choices_of(c);
  applies_if(!op.is('d') && (op.operands.size() > 1 || c["layout"] == "transposed"), "layout");
  applies_if(!op.is('r'), "compile");
  applies_if(c["dtype"] == "i64" ? op.has_exact_types() : op.has_narrow_types(), "dtype");
  applies_if(op.is('p') && c["other"] != "number" && c["other"] != "a", "other_dtype");
  if (!c.flag("order")) require_default(c, "frozen", "order=0");
  for (std::size_t i = op.operands.size(); i < kOperandNames.size(); ++i)
    applies_if(false, kOperandNames[i].c_str());
  if (c["form"] != "out") require_default(c, "out", "form=" + c["form"]);
  require(c["other"] != "larger" || (c["form"] != "inplace" && !op.is('m')),
          "a call in place cannot grow its operand, as other=larger asks");
  require(!c.flag("order") ||
              (c["form"] != "out" && !c.flag("inference") && c["dtype"] != "i64" && !has_type(c, "bf16")),
          "order=1 needs f64 or f32, and neither form=out nor inference=1");
  require(c["incoming"] != "inside" || (c.gives("compile") && !c.gives("before")),
          "incoming=inside needs a compiled call, and none before it");
  require(!c.flag("inference") || !c.gives("compile"), "inference=1 is not compiled");
  require(splits_exactly(c) || (c["dtype"] == "f64" && c["other_dtype"] == "f64"),
          "a type other than f64 is exact only on 1, 2, 4 or 8 ranks");
  validate_compile_and_backward(c);
}

void validate(const Case& c) {
  const Operator& op = operator_of(c);
  validate_tensor_case(c, {});
  validate_options(c, op);
  require(c.shape().size() >= op.least_dims() && c.elements() > 0,
          fmt::format("op={} needs a shape with elements and at least {}", op.name,
                      counted(op.least_dims(), "dimension")));
  const std::size_t dims = op.takes_any_shape() ? c.shape().size() : op.operands[0].shape.size();
  require(!op.says("DIM") || names_a_dim(c.integer("dim"), dims),
          "dim names no dimension of the first operand");
  const std::vector<Operand> operands = operands_of(c);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::string& key = kOperandNames[i];
    if (operands[i].placements.empty()) {
      require_default(c, key.c_str(), "other=" + c["other"]);
      continue;
    }
    validate_operand(c, key, operands[i]);
    if (has_partial(operands[i].placements) && !op.may_be_partial(i))
      throw UsageError(fmt::format("{} cannot be Partial in op={}", key, op.name));
    require(!has_partial(operands[i].placements) || !has_type(c, "bf16") || op.is('x'),
            "in bf16, a call that rounds takes no Partial");
    require(!has_type(c, "bf16") || element_count(operands[i].shape) < kMostNarrowElements,
            "bf16 is exact only for operands of fewer than 64 elements");
    require(!has_type(c, "f32") || element_count(operands[i].shape) <= 2 * kMostNarrowElements,
            "f32 is exact only for operands of at most 128 elements");
  }
  if (c["out"] == "a" || c["out"] == "b")
    require(op.family == "elementwise" && c["other"] == "same" && c["other_dtype"] == c["dtype"] &&
                (c["out"] == "a" || op.broadcasts()) &&
                op.operands[c["out"] == "b" ? 1 : 0].is_numeric() == op.operands[0].is_numeric(),
            "only an element-wise call can write to an operand, of the result's shape");
  if (c.gives("before")) case_before(c);
}

Plan plan(const Case& c, const Conventions& conventions) {
  const Operator& op = operator_of(c);
  const std::vector<Operand> operands = operands_of(c);
  TwinCheck check = check_for(c);
  check.draws_differ = conventions.on_gpu();
  Plan plan = plan_against_twin(c, operands, check);
  std::vector<std::size_t> leaves;
  for (std::size_t i = 0; i < operands.size() && c.flag("order"); ++i) {
    const bool is_floating = op.operands[i].is_numeric() && !is_integral(operands[i].dtype);
    if (is_floating && op.operands[i].takes_gradient && !operands[i].placements.empty() &&
        c["frozen"] != kOperandNames[i])
      leaves.push_back(i);
  }
  plan.arguments.insert({{"source", source_of(c, c["form"])},
                         {"functional", source_of(c, "functional")},
                         {"leaves", leaves},
                         {"needed_rule", op.needed_rule},
                         {"writes", op.is('m') || c["form"] == "inplace"},
                         {"needs_out", c["form"] == "out" && !contains(kOperandNames, c["out"])},
                         {"makes_new", op.family != "view" && !op.is('u')},
                         {"random", op.is('r')}});
  if (c.gives("before")) {
    const Case first = case_before(c);
    feed_operands(plan, first, "first_parts", operands_of(first));
    plan.arguments["first_source"] = source_of(first, c["form"] == "out" ? "functional" : c["form"]);
  }
  return plan;
}

const Strings& option_names() {
  static const Strings names = [] {
    Strings all;
    for (const Operator& op : operators()) {
      for (const Option& option : op.options) add_once(all, option.name);
    }
    return all;
  }();
  return names;
}

Traits derived_traits(const Case& c) {
  const std::vector<Operand> operands = operands_of(c);
  const std::size_t dims = operands[0].shape.size();
  const auto shards = [&](int dim) {
    const auto is_along = [&](const Placement& placement) {
      return is_shard(placement) &&
             positive_dim(std::get<Shard>(placement).dim, dims) == positive_dim(dim, dims);
    };
    return std::ranges::any_of(operands[0].placements, is_along);
  };
  Traits traits = operand_traits(c, operands);
  for (const std::string& name : option_names()) traits["with_" + name] = kNone;
  const std::vector<std::size_t> choices = choices_of(c);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    const Option& option = operator_of(c).options[i];
    traits["with_" + option.name] = option.labels[choices[i]];
  }
  const auto lies_as_first = [&](const Operand& operand) {
    return operand.shape != operands[0].shape || operand.placements == operands[0].placements;
  };
  traits.insert({{"alike", std::ranges::all_of(operands, lies_as_first) ? "1" : "0"},
                 {"family", operator_of(c).family},
                 {"along_dim", operator_of(c).says("DIM") && shards(c.integer("dim")) ? "1" : "0"},
                 {"along_first", shards(0) ? "1" : "0"},
                 {"along_last", shards(-1) ? "1" : "0"},
                 {"changed", split(c["before"], ':')[0]}});
  return traits;
}

std::vector<CaseId> variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  std::vector<CaseId> ids = {id.without({"order", "incoming", "frozen"}), id.without({"compile", "dynamic"}),
                             id.without({"form", "out"}), id.with("shape", "scalar")};
  for (std::size_t dims = 1; dims < c.shape().size(); ++dims) {
    const Shape shape = c.shape();
    ids.push_back(id.with("shape", spell_shape({shape.begin(), shape.begin() + std::ptrdiff_t(dims)})));
  }
  return ids;
}

}  // namespace
}  // namespace operator_cases

Suite operator_suite() {
  using namespace operator_cases;
  return {.name = "operator",
          .keys = keys(),
          .validate = validate,
          .plan = plan,
          .derived_traits = derived_traits,
          .variations = variations,
          .list = list_operator_cases,
          .trait_phrases = {{"sharded=1", "an operand is sharded"},
                            {"partial=1", "an operand is Partial"},
                            {"partial_max=1", "a placement is Pmax"},
                            {"partial_min=1", "a placement is Pmin"},
                            {"empty=1", "a shard is empty"},
                            {"along_dim=1", "the first operand is sharded along dim"},
                            {"along_first=1", "the first operand is sharded along its first dimension"},
                            {"along_last=1", "the first operand is sharded along its last dimension"}},
          .draw = draw_operator_case};
}

}  // namespace rankdiff
