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

Key op_key() {
  Strings names = {"add"};
  for (const Operator& op : operators()) {
    if (variants_of(op.name)[0] == &op && op.name != names[0]) names.push_back(op.name);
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
    const Strings change = split(text, ':');
    require(change.size() >= 2 &&
                contains({"shape", "dtype", "dim", "keepdim", "options", "other", "a"}, change[0]),
            "it must be KEY:VALUE, for one of shape, dtype, dim, keepdim, options, other and a");
    return std::string(text);
  };
  return optional_key({"before", normalize});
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
       {shape_key("4x6"), dtype_choice_key("dtype", {"f64", "f32", "bf16", "i64"})},
       placements,
       {choice_key("other", {"same", "row", "column", "slab", "larger", "scalar", "plain", "number"}),
        choice_key("out", {"same", "R", "S0", "S-1", "Psum", "a", "b"}),
        integer_key("dim", 0, -kMostDims, kMostDims - 1), flag_key("keepdim"),
        optional_key(text_key("options")), flag_key("keywords"), flag_key("write"),
        choice_key("layout", {"contiguous", "transposed"}), flag_key("inference")},
       compile_and_backward_keys(),
       {before_key(), seed_key()}});
}

// O2: a Replicate may be split into equal terms, which is exact only among a power of two.
bool is_exact(const Case& c) {
  const Operator& op = operator_of(c);
  return (op.is('x') || op.is('w')) && std::has_single_bit(static_cast<unsigned>(c.world()));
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
  applies_if(op.is('g'), "order");
  applies_if(op.is('a') && c["form"] == "functional" && !c.flag("order"), "write");
  choices_of(c);
  applies_if(!op.is('d'), "layout");
  applies_if(!op.is('r'), "compile");
  applies_if(op.is('x') || (op.is('w') && c["dtype"] != "bf16"), "dtype");
  for (std::size_t i = op.operands.size(); i < kOperandNames.size(); ++i)
    applies_if(false, kOperandNames[i].c_str());
  if (c["form"] != "out") require_default(c, "out", "form=" + c["form"]);
  require(c["other"] != "larger" || (c["form"] != "inplace" && !op.is('m')),
          "a call in place cannot grow its operand, as other=larger asks");
  require(!c.flag("order") ||
              (c["form"] != "out" && !c.flag("inference") && contains({"f64", "f32"}, c["dtype"])),
          "order=1 needs f64 or f32, and neither form=out nor inference=1");
  require(!c.flag("inference") || !c.gives("compile"), "inference=1 is not compiled");
  require(c["dtype"] == "f64" || is_exact(c), "a type other than f64 is exact only on 1, 2, 4 or 8 ranks");
  validate_compile_and_backward(c);
}

void validate(const Case& c) {
  const Operator& op = operator_of(c);
  validate_tensor_case(c, {});
  validate_options(c, op);
  require(c.shape().size() >= op.least_dims() && c.elements() > 0,
          fmt::format("op={} needs a shape with elements and at least {}", op.name,
                      counted(op.least_dims(), "dimension")));
  const bool is_of_case = op.operands[0].shape.find_first_of("*<") != std::string::npos;
  const std::size_t dims = is_of_case ? c.shape().size() : op.operands[0].shape.size();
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
    if (has_partial(operands[i].placements) && (op.is('s') || !op.operands[i].may_be_partial()))
      throw UsageError(fmt::format("{} cannot be Partial in op={}", key, op.name));
    require(c["dtype"] != "bf16" || element_count(operands[i].shape) < kMostNarrowElements,
            "bf16 is exact only for operands of fewer than 64 elements");
    require(c["dtype"] != "f32" || element_count(operands[i].shape) <= 2 * kMostNarrowElements,
            "f32 is exact only for operands of at most 128 elements");
  }
  if (c["out"] == "a" || c["out"] == "b")
    require(op.family == "elementwise" && c["other"] == "same" && (c["out"] == "a" || op.broadcasts()) &&
                op.operands[c["out"] == "b" ? 1 : 0].is_numeric() == op.operands[0].is_numeric(),
            "only an element-wise call can write to an operand, of the result's shape");
  if (c.gives("before")) case_before(c);
}

Plan plan(const Case& c, const Conventions& conventions) {
  const Operator& op = operator_of(c);
  const std::vector<Operand> operands = operands_of(c);
  Plan plan = plan_against_twin(c, operands, {.by_bits = is_exact(c), .draws_differ = conventions.on_gpu()});
  std::vector<std::size_t> leaves;
  for (std::size_t i = 0; i < operands.size() && c.flag("order"); ++i) {
    if (op.operands[i].is_numeric() && op.operands[i].takes_gradient && !operands[i].placements.empty())
      leaves.push_back(i);
  }
  plan.arguments.insert({{"source", source_of(c, c["form"])},
                         {"functional", source_of(c, "functional")},
                         {"leaves", leaves},
                         {"needed_rule", op.needed_rule},
                         {"writes", op.is('m') || c["form"] == "inplace"},
                         {"needs_out", c["form"] == "out" && !contains(kOperandNames, c["out"])},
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
  traits.insert({{"family", operator_of(c).family},
                 {"along_dim", operator_of(c).says("DIM") && shards(c.integer("dim")) ? "1" : "0"},
                 {"along_first", shards(0) ? "1" : "0"},
                 {"along_last", shards(-1) ? "1" : "0"},
                 {"changed", split(c["before"], ':')[0]}});
  return traits;
}

std::vector<CaseId> variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  std::vector<CaseId> ids = {id.without({"order", "incoming"}), id.without({"compile", "dynamic"}),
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
