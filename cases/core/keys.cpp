#include "cases/core/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "cases/core/notation.h"
#include "cases/model/error.h"

namespace rankdiff {
namespace {

// In the order of their enumerations.
Strings layout_names() { return {"contiguous", "transposed", "strided", "offset"}; }
Strings side_names() { return {"input", "output", "grad"}; }
Strings values_names() { return {"exact", "small", "extreme", "rounding", "repeating"}; }

template <typename Enum>
Enum named(const Strings& names, const std::string& name) {
  return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
}

auto always(std::string value) {
  return [value = std::move(value)](const Case&) { return value; };
}

}  // namespace

Key choice_key(std::string name, Strings choices) {
  auto fallback = always(choices.at(0));
  auto normalize = [choices](std::string_view text) {
    if (!contains(choices, text)) throw UsageError(hint(text, choices));
    return std::string(text);
  };
  return {std::move(name), std::move(normalize), std::move(fallback), std::move(choices)};
}

Key flag_key(std::string name) { return choice_key(std::move(name), {"0", "1"}); }

Key integer_key(std::string name, int fallback, int least, int most) {
  return {std::move(name),
          [=](std::string_view text) { return std::to_string(parse_bounded(text, least, most)); },
          always(std::to_string(fallback))};
}

Key seed_key() { return integer_key("seed", 0, 0, std::numeric_limits<int>::max()); }

Key mesh_key() {
  return {"mesh", [](std::string_view text) { return spell_shape(parse_mesh_shape(text)); }, always("2")};
}

Key shape_key(std::string fallback) {
  return {"shape", [](std::string_view text) { return spell_shape(parse_shape(text)); },
          always(std::move(fallback))};
}

Key dtype_key(std::string name, std::string fallback) {
  return {std::move(name),
          [](std::string_view text) {
            require(parse_dtype(text) < DType::u32, "only the nccl suite takes this type");
            return spell(parse_dtype(text));
          },
          always(std::move(fallback))};
}

Key optional_key(Key key) {
  auto normalize = [inner = std::move(key.normalize)](std::string_view text) {
    return text == kNone ? std::string(text) : inner(text);
  };
  return {std::move(key.name), std::move(normalize), always(std::string(kNone))};
}

std::vector<Key> joined(std::initializer_list<std::vector<Key>> groups) {
  std::vector<Key> keys;
  for (const std::vector<Key>& group : groups) keys.insert(keys.end(), group.begin(), group.end());
  return keys;
}

std::vector<Key> layout_keys() {
  return {choice_key("layout", layout_names()), choice_key("layout_on", {"all", "input", "output", "grad"}),
          choice_key("layout_ranks", {"all", "first", "last"})};
}

std::vector<Key> autograd_keys() {
  return {integer_key("order", 0, 0, 2), choice_key("chain", {"linear", "square"})};
}

std::vector<Key> value_keys() { return {choice_key("values", values_names()), seed_key()}; }

Layout layout_of(const Case& c) { return named<Layout>(layout_names(), c["layout"]); }

Layout layout_of(const Case& c, Side side, int position, int count) {
  const std::string& ranks = c["layout_ranks"];
  const bool on_rank = ranks == "all" || position == (ranks == "first" ? 0 : count - 1);
  const bool on_side = c["layout_on"] == "all" || named<Side>(side_names(), c["layout_on"]) == side;
  return on_rank && on_side ? layout_of(c) : Layout::contiguous;
}

int order_of(const Case& c) { return c.has("order") ? c.integer("order") : 0; }

bool is_squared(const Case& c) { return c.has("chain") && c["chain"] == "square"; }

Values values_of(const Case& c) {
  return is_squared(c) || c["values"] == "repeating" ? Values::small
                                                     : named<Values>(values_names(), c["values"]);
}

Inputs inputs_of(const Case& c) { return Inputs(c.id(), c.has("values") && c["values"] == "repeating"); }

void validate_autograd(const Case& c) {
  require(order_of(c) == 0 || !is_integral(c.dtype()), "integers and booleans have no gradient; use order=0");
  if (!is_squared(c)) return;
  require(order_of(c) > 0, "chain=square shapes the backward, so it needs order=1 or order=2");
  require(c.dtype() == DType::f32 || c.dtype() == DType::f64,
          "chain=square is exact only with dtype=f32 or f64");
  require(contains({"exact", "small", "repeating"}, c["values"]),
          "chain=square draws small values; leave values= out");
}

void require_fits_in_memory(const Case& c, int tensors) {
  // The limit is the same on every machine, so that they all list the same cases.
  constexpr double kMostGibibytes = 16;
  constexpr double kBytesAnElement = 64;  // in 64 bits, as input, expectation, buffer and reply
  constexpr double kBytesATensor = 2048;
  double elements = 1;
  for (const std::int64_t extent : c.shape())
    elements *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  const double gibibytes =
      (elements * kBytesAnElement + kBytesATensor) * tensors * c.world() * (order_of(c) + 1) / 0x1p30;
  if (gibibytes > kMostGibibytes) {
    throw UsageError(
        fmt::format("its inputs and expectations, over all ranks{}, would take about {:.0f} GiB, and the "
                    "limit is {}; use fewer ranks or a smaller shape",
                    tensors >= c.world() ? " and pairs of ranks" : "", gibibytes, kMostGibibytes));
  }
}

void require_default(const Case& c, const char* key, const std::string& call) {
  if (c[key] != c.suite().key(key).fallback(c))
    throw UsageError(fmt::format("{}={} does not apply to {}", key, c[key], call));
}

}  // namespace rankdiff
