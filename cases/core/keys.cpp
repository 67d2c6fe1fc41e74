#include "cases/core/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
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

// Each family holds values that one fault tends to hit together. A value may give way to those before it.
Key with_families(Key key, const std::vector<Strings>& families) {
  key.simpler = [families](const std::string& value) {
    for (const Strings& family : families) {
      if (contains(family, value)) return Strings(family.begin(), std::ranges::find(family, value));
    }
    return Strings();
  };
  key.weight = [simpler = key.simpler](const std::string& value) {
    return static_cast<double>(simpler(value).size());
  };
  return key;
}

Key as_element_type(Key key) {
  return with_role(Role::element_type,
                   with_families(std::move(key), {{"bf16", "f16"},
                                                  {"i64", "i32", "i16", "i8", "u8"},
                                                  {"e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"}}));
}

Strings smaller_numbers(const std::string& value) {
  const std::int64_t old = parse_integer(value).value_or(0);
  Strings numbers;
  for (const std::int64_t size : Shape{1, 2, 3, std::abs(old) / 2}) {
    if (size > 0 && size < std::abs(old)) numbers.push_back(std::to_string(old < 0 ? -size : size));
  }
  return numbers;
}

// The extents with each in turn replaced by the positive ones among its `others`.
Strings with_other_extents(const Shape& shape, const std::function<Shape(std::int64_t)>& others) {
  Strings shapes;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    for (const std::int64_t extent : others(shape[dim])) {
      Shape other = shape;
      other[dim] = extent;
      if (extent > 0) shapes.push_back(spell_shape(other));
    }
  }
  return shapes;
}

Strings smaller_meshes(const std::string& value) {
  return with_other_extents(parse_mesh_shape(value), [](std::int64_t old) {
    return Shape{1, 2, 3, old / 2};
  });
}

Strings smaller_shapes(const std::string& value) {
  const Shape shape = parse_shape(value);
  Strings shapes = with_other_extents(shape, [](std::int64_t old) {
    return Shape{1, 2, 3, 4, old / 2, old - old / 4, old > 16 ? old : old - 1};
  });
  for (const std::int64_t extent : {1, 2})
    shapes.push_back(spell_shape(Shape(std::max<std::size_t>(shape.size(), 1), extent)));
  return shapes;
}

}  // namespace

Key choice_key(std::string name, Strings choices) {
  auto fallback = always(choices.at(0));
  auto normalize = [choices](std::string_view text) {
    if (!contains(choices, text)) throw UsageError(hint(text, choices));
    return std::string(text);
  };
  return with_families({std::move(name), std::move(normalize), std::move(fallback), choices}, {choices});
}

Key flag_key(std::string name) { return choice_key(std::move(name), {"0", "1"}); }

Key integer_key(std::string name, int fallback, int least, int most) {
  return {
      .name = std::move(name),
      .normalize = [=](std::string_view text) { return std::to_string(parse_bounded(text, least, most)); },
      .fallback = always(std::to_string(fallback)),
      .simpler = smaller_numbers,
      .weight =
          [](const std::string& value) {
            const auto number = static_cast<double>(parse_integer(value).value_or(kMostDims));
            return number < 0 ? kMostDims - number : number;
          }};
}

Key size_key(std::string name, int fallback, int least, int most) {
  return with_role(Role::size, integer_key(std::move(name), fallback, least, most));
}

Key subject_key(std::string name, Strings choices) {
  return with_role(Role::subject, choice_key(std::move(name), std::move(choices)));
}

Key seed_key() { return with_role(Role::sample, integer_key("seed", 0, 0, std::numeric_limits<int>::max())); }

Key world_key(int fallback, int most) {
  Key key = with_role(Role::ranks, integer_key("world", fallback, 1, most));
  key.simpler = smaller_meshes;
  return key;
}

Key mesh_key() {
  return with_role(Role::ranks,
                   {.name = "mesh",
                    .normalize = [](std::string_view text) { return spell_shape(parse_mesh_shape(text)); },
                    .fallback = always("2"),
                    .sets_up = true,
                    .simpler = smaller_meshes});
}

Key shape_key(std::string fallback) {
  return with_role(Role::shape,
                   {.name = "shape",
                    .normalize = [](std::string_view text) { return spell_shape(parse_shape(text)); },
                    .fallback = always(std::move(fallback)),
                    .simpler = smaller_shapes});
}

Key dtype_key(std::string name, std::string fallback) {
  return as_element_type({std::move(name),
                          [](std::string_view text) {
                            require(parse_dtype(text) < DType::u32, "only the nccl suite takes this type");
                            return spell(parse_dtype(text));
                          },
                          always(std::move(fallback))});
}

Key dtype_choice_key(std::string name, Strings choices) {
  return as_element_type(choice_key(std::move(name), std::move(choices)));
}

Key with_role(Role role, Key key) {
  key.role = role;
  key.always_printed =
      role == Role::subject || role == Role::ranks || role == Role::shape || role == Role::operand;
  return key;
}

Key always_printed(Key key) {
  key.always_printed = true;
  return key;
}

Key setup_key(Key key) {
  key.sets_up = true;
  return key;
}

Key optional_key(Key key) {
  key.normalize = [inner = std::move(key.normalize)](std::string_view text) {
    return text == kNone ? std::string(text) : inner(text);
  };
  key.fallback = always(std::string(kNone));
  if (!key.choices.empty()) key.choices.emplace(key.choices.begin(), kNone);
  return with_role(Role::option, std::move(key));
}

std::vector<Key> joined(std::initializer_list<std::vector<Key>> groups) {
  std::vector<Key> keys;
  for (const std::vector<Key>& group : groups) keys.insert(keys.end(), group.begin(), group.end());
  return keys;
}

std::vector<Key> layout_keys() {
  return {with_families(choice_key("layout", layout_names()), {{"strided", "transposed"}}),
          with_families(choice_key("layout_on", {"all", "input", "output", "grad"}), {}),
          choice_key("layout_ranks", {"all", "first", "last"})};
}

std::vector<Key> autograd_keys() {
  return {integer_key("order", 0, 0, 2), choice_key("chain", {"linear", "square"})};
}

std::vector<Key> value_keys() {
  return {with_role(Role::values, choice_key("values", values_names())), seed_key()};
}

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

std::vector<CaseId> ids_with_other_values(const Case& c) {
  constexpr int kSeeds = 8;
  std::vector<CaseId> ids;
  for (int seed = 0; c.has("values") && seed < kSeeds; ++seed) {
    for (const std::string& values : Strings{"extreme", c["values"] == "extreme" ? "exact" : c["values"]})
      ids.push_back(parse_case_id(c.id()).with("values", values).with("seed", std::to_string(seed)));
  }
  return ids;
}

CaseId id_with_plain_values(const Case& c) {
  return parse_case_id(c.id()).with("values", c.elements() > 64 ? "repeating" : "small").without({"seed"});
}

bool has_small_values(const Case& c) { return c.has("values") && c["values"] == "small"; }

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
