// What the tiers vary in the `collective` suite.
#include <algorithm>

#include "cases/core/factors.h"
#include "cases/core/notation.h"
#include "cases/suites/collective/collective.h"

namespace rankdiff {
namespace {

using Value = std::string_view;

const Operation& op(const Picks& picks) { return operation_named(picks["op"]); }
bool carries_data(const Picks& picks) { return op(picks).form != Form::barrier; }
bool is_linear_reduce(const Picks& picks) { return !picks.gives("reduce") || picks["reduce"] == "avg"; }

std::int64_t members(const Picks& picks) {
  return parse_integer(picks["world"]).value_or(0) - (picks["group"] == "sub" ? 1 : 0);
}

bool is_ring(const Picks& picks) {
  return op(picks).form == Form::point_to_point && op(picks).pattern == Pattern::permute;
}

Factor isolating(Factor factor, Strings values) {
  factor.isolated = std::move(values);
  return factor;
}

// Only the first value, for a barrier.
Factor unless_barrier(Factor factor) {
  factor.allows = [inner = factor.allows, plainest = factor.values[0]](const Picks& picks, Value value) {
    return (value == plainest || carries_data(picks)) && inner(picks, value);
  };
  return factor;
}

Factor numbered(std::string name, int first, int last,
                const std::function<bool(const Picks&, std::int64_t)>& allows) {
  Factor factor{std::move(name), {std::string(kOmitted)}, [=](const Picks& picks, Value value) {
                  return value == kOmitted || allows(picks, parse_integer(value).value_or(0));
                }};
  for (int number = first; number <= last; ++number) factor.values.push_back(std::to_string(number));
  return factor;
}

std::vector<Factor> call_factors(const std::vector<int>& worlds) {
  Factor world{.name = "world", .degenerate = {"1"}};
  for (const int size : worlds) world.values.push_back(std::to_string(size));
  const Factor group{"group",
                     {"default", "sub", "raw"},
                     [](const Picks& picks, Value value) { return value != "sub" || picks["world"] != "1"; },
                     {"raw"}};
  const Factor operation{"op", operation_names(), [](const Picks& picks, Value value) {
                           return operation_named(value).form != Form::point_to_point || members(picks) > 1;
                         }};
  const Factor entry{"entry", entry_names(), [](const Picks& picks, Value value) {
                       const bool is_listed = value == "functional" && has_root(op(picks).pattern) &&
                                              op(picks).pattern != Pattern::broadcast;
                       return contains(op(picks).entries, value) && !is_listed;
                     }};
  Factor shape = shape_factor("4");
  shape.values.erase(std::find(shape.values.begin() + 1, shape.values.end(), "4"));
  shape.allows = [](const Picks& picks, Value value) {
    return value != "scalar" || picks["entry"] != "functional" ||
           op(picks).pattern != Pattern::reduce_scatter;
  };
  // Reductions without a meaning for the type are tried on one type of each kind.
  Factor reduce{"reduce",
                {std::string(kOmitted), "avg", "max", "min", "prod", "band", "bor", "bxor"},
                [](const Picks& picks, Value value) {
                  if (value == kOmitted) return true;
                  return op(picks).reduces() && (value == "band" || !value.starts_with('b') ||
                                                 is_integral(parse_dtype(picks["dtype"])));
                }};
  return {world,
          group,
          operation,
          entry,
          unless_barrier(shape),
          unless_barrier(dtype_factor()),
          isolating(reduce, {"band"})};
}

std::vector<Factor> argument_factors(int most_members) {
  Factor dim = numbered("dim", -4, 3, [](const Picks& picks, std::int64_t value) {
    return value != 0 && op(picks).takes_dim(picks["entry"]) &&
           names_a_dim(static_cast<int>(value), dims_in(picks["shape"]));
  });
  const Factor splits{
      "splits", {std::string(kOmitted), "explicit", "uneven"}, [](const Picks& picks, Value value) {
        if (value == "explicit") return op(picks).takes_splits();
        return value == kOmitted || (op(picks).can_be_uneven(picks["entry"]) &&
                                     (picks["entry"] != "nn" || op(picks).pattern == Pattern::all_to_all) &&
                                     picks["shape"] != "scalar");
      }};
  return {
      numbered("root", 1, most_members - 1,
               [](const Picks& picks, std::int64_t value) {
                 return (has_root(op(picks).pattern) || !carries_data(picks)) && value < members(picks);
               }),
      numbered("shift", 0, most_members - 1,
               [](const Picks& picks, std::int64_t value) {
                 return op(picks).pattern == Pattern::permute && value != 1 && value < members(picks) &&
                        (value > 0 || !is_ring(picks));
               }),
      factor_if("addressing", {"group"},
                [](const Picks& picks) { return op(picks).names_peers() && picks["entry"] == "function"; }),
      dim,
      factor_if("form", {"stack"}, [](const Picks& picks) { return op(picks).can_stack(picks["entry"]); }),
      splits,
      isolating(factor_if("dtype2", {"f64", "i32"}, [](const Picks& picks) { return op(picks).coalesced; }),
                {"f64", "i32"}),
      isolating(factor_if("out_dtype", {"f64", "bf16"},
                          [](const Picks& picks) {
                            return (op(picks).form == Form::lists || op(picks).form == Form::tensors) &&
                                   !returns_results(picks["entry"]) && has_float_dtype(picks) &&
                                   !picks.gives("dtype2");
                          }),
                {"f64", "bf16"})};
}

std::vector<Factor> mode_factors() {
  const Factor order{
      "order", {"0", "1", "2"}, [](const Picks& picks, Value value) {
        if (value == "0") return true;
        const bool is_listed = op(picks).pattern == Pattern::broadcast;
        return (picks["entry"] == "nn" || (picks["entry"] == "functional" && !is_listed)) &&
               has_float_dtype(picks) && !picks.gives("dtype2") &&
               (is_linear_reduce(picks) || (has_wide_dtype(picks) && !picks["reduce"].starts_with('b')));
      }};
  const Strings mistakes = invalid_kinds();
  Factor invalid = isolating(factor_if("invalid", mistakes, {}), mistakes);
  invalid.allows = [](const Picks& picks, Value value) {
    return value == kOmitted ||
           (op(picks).can_be_invalid(value, picks["entry"]) && members(picks) > 1 && picks["order"] == "0" &&
            !picks.gives("splits") && !picks.gives("form") && picks["shape"] != "scalar" &&
            !is_large(picks) && element_count(parse_shape(picks["shape"])) > 0);
  };
  Factor values = factor_if("values", {"small", "extreme", "rounding"}, {});
  values.degenerate = {"small"};
  values.allows = [](const Picks& picks, Value value) {
    if (value == kOmitted) return true;
    const bool can_round = op(picks).reduces() && has_float_dtype(picks) && picks["order"] == "0";
    return carries_data(picks) && !picks.gives("chain") && !is_large(picks) &&
           (value != "rounding" || can_round) && (value == "small" || members(picks) <= kMostRoundingTerms);
  };
  return {order,
          factor_if("chain", {"square"},
                    [](const Picks& picks) {
                      return picks["order"] != "0" && has_wide_dtype(picks) && is_linear_reduce(picks);
                    }),
          factor_if("async", {"1"},
                    [](const Picks& picks) { return picks["entry"] == "function" && !is_ring(picks); }),
          invalid, values};
}

}  // namespace

Space collective_space(const std::vector<int>& worlds) {
  Space space{call_factors(worlds)};
  append(space.factors, argument_factors(std::ranges::max(worlds)));
  append(space.factors, mode_factors());
  for (Factor& factor : layout_factors({"input", "output", "grad"}, true))
    space.factors.push_back(unless_barrier(factor));

  space.smoke = {
      {"world=2", "group=default|raw", "op", "entry", "addressing"},
      {"world=3", "group=sub", "op", "entry", "root", "order=0|1"},
      {"world=2", "op", "entry", "form", "splits", "invalid"},
      // On plain values, since an empty tensor, one member or a refused type would hide a fault in these.
      {"world=3|4", "op", "entry"},
      {"world=2", "op", "entry", "reduce"},
      {"world=2", "op", "entry", "shape=5x3", "layout=strided|transposed", "layout_on=input|output"}};
  space.nightly = {
      {"world=2|3", "op", "entry", "shape", "dim", "form", "splits"},
      {"world=2", "op", "entry", "dtype", "reduce"},
      {"world", "group", "op", "entry", "root", "shift", "addressing", "order", "async"},
      {"world=2", "op", "entry", "shape=5x3", "layout", "layout_on", "layout_ranks=-|last"},
      {"world=3|4", "op", "dtype=f32|bf16|f16", "reduce=-|avg|max|prod", "values=extreme|rounding"}};
  space.full = {"world",
                "group",
                "op",
                "entry",
                "shape=scalar|0|1|4|5x3",
                "dtype=f32|bf16|i64|u8|bool|c64",
                "reduce",
                "root",
                "shift",
                "dim",
                "form",
                "splits",
                "order"};
  space.nightly_samples = 11000;
  space.function = {"op", "entry"};
  return space;
}

}  // namespace rankdiff
