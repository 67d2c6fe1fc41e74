// The keys of the `collective` suite, and which of them go together.
#include <fmt/core.h>

#include <set>

#include "cases/core/fewer_dims.h"
#include "cases/core/notation.h"
#include "cases/suites/collective/collective.h"
#include "cases/suites/compiled.h"

namespace rankdiff {
namespace {

Key entry_key() {
  Key key = choice_key("entry", entry_names());
  key.fallback = [](const Case& c) { return operation_of(c).entries[0]; };
  return key;
}

void validate_arguments(const Case& c) {
  const Operation& op = operation_of(c);
  const std::string& entry = c["entry"];
  const auto only_if = [&](bool applies, const char* key) {
    if (!applies) require_default(c, key, "op=" + op.name + " with entry=" + entry);
  };
  only_if(op.reduces(), "reduce");
  only_if(has_root(op.pattern) || op.form == Form::barrier, "root");
  only_if(op.pattern == Pattern::permute, "shift");
  only_if(op.names_peers() && entry == "function", "addressing");
  only_if(op.takes_dim(entry), "dim");
  only_if(op.can_stack(entry), "form");
  only_if(c["splits"] == "explicit" ? op.takes_splits() : op.can_be_uneven(entry), "splits");
  only_if(op.coalesced, "dtype2");
  only_if(op.has_output_buffers(entry) && !returns_results(entry) && op.form != Form::point_to_point,
          "out_dtype");
  only_if(returns_results(entry), "order");
  only_if(entry != "nn", "async");
  only_if(entry == "functional", "compile");
  only_if(op.can_be_invalid(c["invalid"], entry), "invalid");
}

void validate_collective(const Case& c) {
  const Operation& op = operation_of(c);
  const Shape shape = c.shape();
  const int size = group_size(c);
  require(size > 0, "group=sub leaves out rank 0, so it needs world=2 or more");
  validate_arguments(c);
  validate_autograd(c);
  // Each member of a reduction keeps a term of every other, and a reduction that rounds has many results.
  const bool by_pairs = op.reduces() || (op.pattern > Pattern::scatter && op.pattern != Pattern::permute);
  const bool has_orders = op.reduces() && size > 2 && depends_on_order(values_of(c));
  require_fits_in_memory(c, (by_pairs ? size : 1) * (op.coalesced ? 3 : 1) * (has_orders ? 4 : 1));
  require(c.integer("root") < size,
          fmt::format("root counts within the group, so it must be below {}", size));
  require(c["dim"] == "0" || names_a_dim(c.integer("dim"), shape.size()),
          "dim must name a dimension of shape; see invalid=dim");
  require(!shape.empty() || c["splits"] != "uneven", "a scalar cannot be split unevenly");
  require(!shape.empty() || c["entry"] != "functional" || op.pattern != Pattern::reduce_scatter,
          "the functional reduce-scatter never returns a scalar; use shape=1");
  require(op.form != Form::point_to_point || op.pattern != Pattern::permute || c.integer("shift") % size != 0,
          "a member cannot send to itself; shift must not be a multiple of the group's size");
  require(!c.gives("out_dtype") ||
              (is_floating(c.dtype()) && is_floating(c.dtype("out_dtype")) && !c.gives("dtype2")),
          "out_dtype converts between floating types only, and not together with dtype2");
  require(!depends_on_order(values_of(c)) || !op.reduces() || size <= kMostRoundingTerms,
          fmt::format("every order of a reduction can be tried for at most {} members", kMostRoundingTerms));
  if (order_of(c) > 0) {
    require(!c.gives("dtype2") || is_floating(c.dtype("dtype2")), "only floating types have gradients");
    require(!is_squared(c) || !c.gives("dtype2"), "chain=square is exact only without dtype2");
    require(
        is_linear(reduce_op_of(c)) ||
            (!is_bitwise(reduce_op_of(c)) && !is_squared(c) && !c.gives("dtype2") && is_floating(c.dtype()) &&
             format_of(c.dtype()).bytes >= (is_extremum(reduce_op_of(c)) ? 2 : 4)),
        "the gradient of max, min or prod is exact only with chain=linear and dtype=f32 or f64, or for max "
        "and min f16 or bf16");
  }
  require(!c.gives("warmup") || (c["splits"] == "even" && !c.gives("invalid")),
          "warmup= calls the same function on another shape; leave splits and invalid out");
  if (c.gives("invalid")) {
    require(size > 1 && !shape.empty() && element_count(shape) > 0,
            "invalid= needs two members and a shape with elements");
    require(order_of(c) == 0 && c["splits"] == "even" && c["form"] == "concat",
            "invalid= spoils a plain call; leave order, splits and form out");
  }
}

Traits derived_traits(const Case& c) { return {{"members", std::to_string(group_size(c))}}; }

std::vector<CaseId> variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  std::vector<CaseId> ids;
  for (int world = 2; world < std::max(c.world(), 3); ++world) {
    const std::string last = std::to_string(std::min(c.integer("root"), world - first_member(c) - 1));
    ids.push_back(id.with("world", std::to_string(world)).with("root", last).without({"shift"}));
  }
  if (c["group"] == "sub") {  // the same members, or the same global root
    ids.push_back(id.without({"group"}).with("world", std::to_string(group_size(c))));
    ids.push_back(id.without({"group"}).with("root", std::to_string(c.integer("root") + 1)));
  }
  const Shape shape = c.shape();
  for (std::size_t gone = 0; shape.size() > 1 && gone < shape.size(); ++gone) {
    ids.push_back(id.with("shape", spell_shape(without_dim(shape, gone)))
                      .with("dim", std::to_string(dim_after_removal(c.integer("dim"), gone, shape.size()))));
  }
  // The same collective under its other names, and for one tensor instead of two.
  const Operation& op = operation_of(c);
  for (const Operation& other : operations()) {
    if (&other == &op || (op.form != Form::tensors && !op.coalesced)) continue;
    if (other.pattern == op.pattern && other.form == op.form && contains(other.entries, c["entry"]))
      ids.push_back(id.with("op", other.name).with("entry", c["entry"]));
  }
  return ids;
}

Strings collective_calls(const CaseId& id) {
  const std::string& op = *id.find("op");
  return op == "send" ? Strings{op, "recv"} : op == "isend" ? Strings{op, "irecv"} : Strings{op};
}

// Each functional collective is traced in its own way, so each has samples of its own.
std::vector<CompiledSample> compiled_collectives() {
  std::vector<CompiledSample> samples;
  std::set<Pattern> patterns;
  for (const Operation& op : operations()) {
    if (!contains(op.entries, "functional")) continue;
    const auto add = [&](Listing::Part part, const char* backend, int world, int count) {
      samples.push_back({part,
                         world,
                         count,
                         {{"world", std::to_string(world)},
                          {"op", op.name},
                          {"entry", "functional"},
                          {"shape", "4|5x3"},
                          {"order", "0|1"},
                          {"reduce", op.reduces() ? "sum|max" : "sum"},
                          {"root", has_root(op.pattern) ? "0|1" : "0"},
                          {"dim", op.takes_dim("functional") ? "0|1" : "0"},
                          {"splits", op.takes_splits() ? "even|uneven" : "even"},
                          {"compile", backend}}});
    };
    add(Listing::Part::nightly, "aot_eager", 2, 2);
    if (!patterns.insert(op.pattern).second) continue;  // the rest is for the first call of each pattern
    add(Listing::Part::smoke, "aot_eager", 2, 1);
    add(Listing::Part::nightly, "aot_eager", 4, 1);
    add(Listing::Part::nightly, "inductor", 2, 1);
  }
  return samples;
}

}  // namespace

Suite collective_suite() {
  Suite suite = {
      .name = "collective",
      .keys = joined(
          {{world_key(2, kMostRanks), subject_key("op", operation_names()),
            choice_key("reduce", {kReduceOpNames.begin(), kReduceOpNames.end()}), dtype_key("dtype", "f32"),
            shape_key("4")},
           layout_keys(),
           {choice_key("group", {"default", "sub", "raw"}), entry_key(),
            integer_key("root", 0, 0, kMostRanks), integer_key("shift", 1, 0, kMostRanks),
            choice_key("addressing", {"global", "group"}), integer_key("dim", 0, -kMostDims, kMostDims),
            choice_key("form", {"concat", "stack"}), choice_key("splits", {"even", "explicit", "uneven"}),
            optional_key(dtype_key("dtype2", "")), optional_key(dtype_key("out_dtype", ""))},
           autograd_keys(),
           {flag_key("async"), optional_key(choice_key("invalid", invalid_kinds()))},
           value_keys()}),
      .validate = validate_collective,
      .plan = plan_collective,
      .space = collective_space,
      .derived_traits = derived_traits,
      .variations = variations,
      .list = list_collectives,
      .revisions = {{.cases = "entry=functional op=reduce|gather|scatter", .only_allows_more = true},
                    {.cases = "reduce=avg members>=7", .only_allows_more = true}},
      .calls = collective_calls,
      .trait_phrases = {{"members>=2", "the group has several members"}},
      .layer = 0,
      .preconditions = {"members>=2"}};
  return with_compiled_cases(std::move(suite), compiled_collectives());
}

}  // namespace rankdiff
