#include "cases/shrink/neighbours.h"

#include <map>

#include "cases/core/keys.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using Weight = std::vector<double>;

std::optional<Case> case_if_valid(const CaseId& id, const Suite& own) {
  try {
    return Case(id.suite == own.name ? own : suite_named(id.suite), id.settings);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

// One rank, a scalar and an empty tensor are corner cases, which read worse than small ones.
Weight weight_of(const Case& c) {
  double mesh_dims = 0;
  double settings = 0;
  double values = 0;
  double inputs = 0;
  double sample = 0;
  for (const Key& key : c.suite().keys) {
    const std::string& value = c[key.name];
    if (key.role == Role::ranks) mesh_dims += static_cast<double>(split(value, 'x').size());
    if (key.role == Role::shape || key.role == Role::size) continue;
    if (!key.always_printed && value == key.fallback(c)) continue;
    if (key.role == Role::values || key.role == Role::single_input) {
      inputs += key.role == Role::values ? 1 : -2;
    } else if (key.role == Role::sample) {
      sample += key.weight(value);
    } else {
      ++settings;
      values += key.weight(value);
    }
  }
  const bool is_alone = c.world() == 1 && Case(c.suite(), {}).world() > 1;
  const bool is_scalar = c.value_for(Role::shape) != nullptr && c.shape().empty();
  const auto elements = static_cast<double>(c.elements());
  return {static_cast<double>(c.suite().layer),
          is_alone ? 2.5 : c.world(),
          mesh_dims,
          settings,
          is_scalar       ? 1.5
          : elements == 0 ? 2.5
                          : elements,
          static_cast<double>(c.shape().size()),
          values,
          inputs,
          sample};
}

std::string without_item(const std::string& list, char separator, std::size_t gone) {
  Strings items = split(list, separator);
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(gone));
  return join(items, std::string(1, separator));
}

// A dimension of the mesh takes its item of every list along that has one for each dimension.
void add_fewer_mesh_dims(const CaseId& id, const Key& mesh, const std::string& extents,
                         std::vector<CaseId>& ids) {
  const std::size_t dims = split(extents, 'x').size();
  for (std::size_t gone = 0; dims > 1 && gone < dims; ++gone) {
    CaseId fewer = id.with(mesh.name, without_item(extents, 'x', gone));
    for (auto& [key, value] : fewer.settings) {
      if (split(value, ',').size() == dims) value = without_item(value, ',', gone);
    }
    if (dims == 2) ids.push_back(fewer.with(mesh.name, "2"));
    ids.push_back(std::move(fewer));
  }
}

std::vector<CaseId> changes_of(const Key& key, const Case& c, const CaseId& id) {
  const std::string& value = c[key.name];
  if (key.role == Role::subject || key.role == Role::single_input) return {};
  if (key.role != Role::size && id.find(key.name) == nullptr) return {};
  std::vector<CaseId> ids;
  if (key.role == Role::ranks) add_fewer_mesh_dims(id, key, value, ids);
  if (key.role != Role::ranks && key.role != Role::shape) ids.push_back(id.without({key.name}));
  for (const std::string& simpler : key.simpler(value)) ids.push_back(id.with(key.name, simpler));
  const std::size_t items = split(value, ',').size();
  for (std::size_t gone = 0; items > 1 && gone < items; ++gone)
    ids.push_back(id.with(key.name, without_item(value, ',', gone)));
  return ids;
}

}  // namespace

std::vector<Case> simpler_neighbours(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  const Weight own = weight_of(c);
  std::map<std::pair<Weight, std::string>, Case> sorted;
  const auto offer = [&](const CaseId& candidate) {
    const std::optional<Case> other = case_if_valid(candidate, c.suite());
    if (!other) return false;
    if (Weight weight = weight_of(*other); weight < own)
      sorted.emplace(std::pair(weight, other->id()), *other);
    return true;
  };
  for (const CaseId& variation : c.suite().variations(c)) offer(variation);
  for (const Key& key : c.suite().keys) {
    for (const CaseId& changed : changes_of(key, c, id)) {
      if (offer(changed) || key.role == Role::shape || key.role == Role::operand) continue;
      // Another key may depend on this one.
      for (const auto& [other, value] : changed.settings) {
        if (other != key.name && c.suite().key(other).role == Role::option) offer(changed.without({other}));
      }
    }
  }
  std::vector<Case> neighbours;
  for (auto& [order, other] : sorted) neighbours.push_back(std::move(other));
  return neighbours;
}

std::vector<Case> with_other_values(const Case& c) {
  std::vector<Case> cases;
  for (const CaseId& id : ids_with_other_values(c)) {
    if (std::optional<Case> other = case_if_valid(id, c.suite())) cases.push_back(std::move(*other));
  }
  return cases;
}

std::optional<Case> with_plain_values(const Case& c) {
  return case_if_valid(id_with_plain_values(c), c.suite());
}

}  // namespace rankdiff
