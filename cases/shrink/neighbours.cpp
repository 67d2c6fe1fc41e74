#include "cases/shrink/neighbours.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

// Values that one fault tends to hit together. Each may give way to an earlier one.
const std::vector<Strings>& kindred_values() {
  static const std::vector<Strings> families = {{"bf16", "f16"},
                                                {"i64", "i32", "i16", "i8", "u8"},
                                                {"e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"},
                                                {"max", "min"},
                                                {"band", "bor", "bxor"},
                                                {"strided", "transposed"},
                                                {"first", "last"},
                                                {"1", "2", "3"},
                                                {"-1", "-2", "-3", "-4"}};
  return families;
}

std::optional<Case> case_if_valid(const CaseId& id) {
  try {
    return Case(suite_named(id.suite), id.settings);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

double weight_of_value(const Key& key, const std::string& value) {
  if (key.name == "op")
    return static_cast<double>(std::ranges::find(key.choices, value) - key.choices.begin());
  if (const std::optional<std::int64_t> number = parse_integer(value))
    return std::abs(static_cast<double>(*number)) + (*number < 0 ? kMostDims : 0);
  for (const Strings& family : kindred_values()) {
    if (contains(family, value))
      return static_cast<double>(std::ranges::find(family, value) - family.begin());
  }
  // Of placements, R is the simplest, then S0, S1, S-1, Psum, the other Partials and strided shards.
  double weight = 0;
  for (const std::string& part : split(value, ',')) {
    weight += static_cast<double>(part.size()) + (part.ends_with("sum") ? 0 : 0.5) +
              (part.starts_with('S') ? (part.back() - '0') / 16.0 : 0);
  }
  return weight;
}

// One rank, a scalar and an empty tensor are corner cases, which read worse than small ones.
std::vector<double> weight_of(const Case& c) {
  const CaseId id = parse_case_id(c.id()).without({"values", "seed", "first", "count", "input", "depth"});
  const Shape shape = c.has("shape") ? c.shape() : Shape{parse_integer(c.traits()["elements"]).value_or(1)};
  const bool lone_corner = c.world() == 1 && Case(c.suite(), {}).world() > 1;
  const double elements = shape.empty() ? 1.5 : static_cast<double>(element_count(shape));
  double values = 0;
  for (const auto& [key, value] : id.without({"shape"}).settings)
    values += weight_of_value(c.suite().key(key), value);
  return {static_cast<double>(c.suite().layer),
          lone_corner ? 2.5 : c.world(),
          c.has("mesh") ? static_cast<double>(split(c["mesh"], 'x').size()) : 0,
          static_cast<double>(id.settings.size()),
          elements == 0 ? 2.5 : elements,
          static_cast<double>(shape.size()),
          values,
          c.has("input") && c.gives("input")                                       ? -1.0
          : !c.has("values") || c["values"] == c.suite().key("values").fallback(c) ? 0.0
                                                                                   : 1.0,
          c.has("seed") ? static_cast<double>(c.integer("seed")) : 0};
}

void add_other_extents(const Case& c, const CaseId& id, std::vector<CaseId>& ids) {
  const Shape shape = c.shape();
  if (shape.empty()) ids.push_back(id.with("shape", "1"));
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const std::int64_t old = shape[dim];
    for (const std::int64_t extent : Shape{1, 2, 3, 4, old / 2, old - old / 4, old > 16 ? old : old - 1}) {
      Shape other = shape;
      other[dim] = extent;
      if (extent > 0) ids.push_back(id.with("shape", spell_shape(other)));
    }
  }
  for (const std::int64_t extent : {1, 2})
    ids.push_back(id.with("shape", spell_shape(Shape(shape.size(), extent))));
}

}  // namespace

std::vector<Case> simpler_neighbours(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  std::vector<CaseId> ids = c.suite().variations(c);
  for (const auto& [key, value] : id.settings) {
    if (contains({"op", "shape", "mesh", "world", "input"}, key)) continue;
    ids.push_back(id.without({key}));
    for (const Strings& family : kindred_values()) {
      for (std::size_t i = 0; contains(family, value) && family[i] != value; ++i)
        ids.push_back(id.with(key, family[i]));
    }
  }
  if (c.has("shape")) add_other_extents(c, id, ids);

  const std::vector<double> weight = weight_of(c);
  std::map<std::pair<std::vector<double>, std::string>, Case> sorted;
  for (const CaseId& candidate : ids) {
    const std::optional<Case> other = case_if_valid(candidate);
    if (other && weight_of(*other) < weight)
      sorted.emplace(std::pair(weight_of(*other), other->id()), *other);
  }
  std::vector<Case> neighbours;
  for (auto& [order, other] : sorted) neighbours.push_back(std::move(other));
  return neighbours;
}

std::vector<Case> with_other_values(const Case& c) {
  constexpr int kSeeds = 8;
  std::vector<Case> cases;
  for (int seed = 0; c.has("values") && seed < kSeeds; ++seed) {
    for (const std::string& values :
         {std::string("extreme"), c["values"] == "extreme" ? "exact" : c["values"]}) {
      const CaseId id = parse_case_id(c.id()).with("values", values).with("seed", std::to_string(seed));
      if (std::optional<Case> other = case_if_valid(id)) cases.push_back(std::move(*other));
    }
  }
  return cases;
}

std::optional<Case> with_plain_values(const Case& c) {
  const bool large = c.has("shape") && element_count(c.shape()) > 64;
  return case_if_valid(parse_case_id(c.id()).with("values", large ? "repeating" : "small").without({"seed"}));
}

}  // namespace rankdiff
