#include "cases/core/suite.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/core/notation.h"
#include "cases/model/error.h"

namespace rankdiff {

const Key& Suite::key(std::string_view key_name) const {
  const auto found = std::ranges::find(keys, key_name, &Key::name);
  if (found != keys.end()) return *found;
  Strings names;
  for (const Key& known : keys) names.push_back(known.name);
  throw UsageError(fmt::format("{} has no key '{}'; {}", name, key_name, hint(key_name, names)));
}

std::string Suite::normalize(const Setting& setting) const {
  const Key& found = key(setting.first);
  try {
    return found.normalize(setting.second);
  } catch (const UsageError& error) {
    try {
      return found.normalize(usual_spelling(setting.second));
    } catch (const UsageError&) {  // the first complaint is about what was typed
    }
    throw UsageError(fmt::format("bad value in {}={}: {}", setting.first, setting.second, error.what()));
  }
}

KeyRoles Suite::roles() const {
  KeyRoles all;
  for (const Key& each : keys) all.roles[each.name] = each.role;
  return all;
}

Case::Case(const Suite& suite, const std::vector<Setting>& settings) : suite_(&suite), id_(suite.name) {
  CaseId given{suite.name, {}};
  for (const Setting& setting : settings)
    given.settings.emplace_back(setting.first, suite.normalize(setting));
  values_.reserve(suite.keys.size());
  for (const Key& key : suite.keys) {
    const std::string fallback = key.fallback(*this);
    const std::string* value = given.find(key.name);
    values_.push_back(value != nullptr ? *value : fallback);
    if (values_.back() != fallback || key.always_printed)
      id_ += fmt::format("/{}={}", key.name, values_.back());
    if (key.role == Role::ranks) world_ *= static_cast<int>(element_count(parse_mesh_shape(values_.back())));
  }
  if (value_for(Role::shape) != nullptr && elements() * world_ > kMostElementsInAll)
    throw UsageError(fmt::format("its shape times its ranks is more than {} elements", kMostElementsInAll));
  suite.validate(*this);
}

Traits Case::traits() const {
  Traits traits = suite_->derived_traits(*this);
  traits["suite"] = suite_->name;
  traits["world"] = std::to_string(world_);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    const Key& key = suite_->keys[i];
    traits[key.name] = values_[i];
    if (key.role == Role::shape) {
      traits["dims"] = std::to_string(shape().size());
      traits["elements"] = std::to_string(elements());
    } else if (key.role == Role::element_type) {
      static const Strings kinds = {"floating", "integer", "integer", "bool", "complex"};
      traits[key.name + "_kind"] = kinds.at(static_cast<std::size_t>(format_of(dtype(key.name)).kind));
    }
  }
  return traits;
}

const std::string& Case::subject() const {
  const std::string* subject = value_for(Role::subject);
  return subject != nullptr ? *subject : suite_->name;
}

std::int64_t Case::elements() const {
  if (value_for(Role::shape) != nullptr) return element_count(shape());
  const Traits derived = suite_->derived_traits(*this);
  if (derived.contains("elements")) return std::stoll(derived.at("elements"));
  std::int64_t product = 1;
  for (const Key& key : suite_->keys) product *= key.role == Role::size ? integer(key.name) : 1;
  return product;
}

const std::string* Case::value_for(Role role) const {
  const auto found = std::ranges::find(suite_->keys, role, &Key::role);
  return found == suite_->keys.end() ? nullptr : &values_.at(found - suite_->keys.begin());
}

std::string Case::setup() const {
  Strings parts;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (suite_->keys[i].sets_up && values_[i] != kNone) parts.push_back(values_[i]);
  }
  return join(parts, "/");
}

bool Case::has(std::string_view key) const {
  return std::ranges::find(suite_->keys, key, &Key::name) != suite_->keys.end();
}

const std::string& Case::operator[](std::string_view key) const {
  return values_.at(&suite_->key(key) - suite_->keys.data());
}

int Case::integer(std::string_view key) const { return std::stoi((*this)[key]); }
Shape Case::shape() const {
  const std::string* extents = value_for(Role::shape);
  return extents != nullptr ? parse_shape(*extents) : Shape();
}

DType Case::dtype(std::string_view key) const { return parse_dtype((*this)[key]); }
Placements Case::placements(std::string_view key) const { return parse_placements((*this)[key]); }

std::optional<DType> Case::stated_dtype(std::string_view key) const {
  return gives(key) ? std::optional(dtype(key)) : std::nullopt;
}

std::optional<Placements> Case::stated_placements(std::string_view key) const {
  return gives(key) ? std::optional(placements(key)) : std::nullopt;
}

void require(bool condition, std::string_view cause) {
  if (!condition) throw UsageError(std::string(cause));
}

}  // namespace rankdiff
