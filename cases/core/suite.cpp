#include "cases/core/suite.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/core/notation.h"
#include "cases/model/error.h"

namespace rankdiff {
namespace {

bool always_printed(std::string_view key) {
  static const Strings keys = {"mesh", "world",   "shape", "from",    "to",
                               "op",   "wrapper", "api",   "context", "name"};
  return contains(keys, key);
}

}  // namespace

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

Case::Case(const Suite& suite, const std::vector<Setting>& settings) : suite_(&suite), id_(suite.name) {
  CaseId given{suite.name, {}};
  for (const Setting& setting : settings)
    given.settings.emplace_back(setting.first, suite.normalize(setting));
  values_.reserve(suite.keys.size());
  for (const Key& key : suite.keys) {
    const std::string fallback = key.fallback(*this);
    const std::string* value = given.find(key.name);
    values_.push_back(value != nullptr ? *value : fallback);
    if (values_.back() != fallback || always_printed(key.name))
      id_ += fmt::format("/{}={}", key.name, values_.back());
  }
  if (has("world")) world_ = integer("world");
  if (has("mesh")) world_ = static_cast<int>(element_count(parse_mesh_shape((*this)["mesh"])));
  if (has("shape") && element_count(shape()) * world_ > kMostElementsInAll)
    throw UsageError(fmt::format("its shape times its ranks is more than {} elements", kMostElementsInAll));
  suite.validate(*this);
}

Traits Case::traits() const {
  Traits traits = suite_->derived_traits(*this);
  if (has("shape")) {
    traits["dims"] = std::to_string(shape().size());
    traits["elements"] = std::to_string(element_count(shape()));
  }
  if (has("dtype")) {
    static const Strings kinds = {"floating", "integer", "integer", "bool", "complex"};
    traits["dtype_kind"] = kinds.at(static_cast<std::size_t>(format_of(dtype()).kind));
  }
  traits["suite"] = suite_->name;
  traits["world"] = std::to_string(world_);
  for (std::size_t i = 0; i < values_.size(); ++i) traits[suite_->keys[i].name] = values_[i];
  return traits;
}

std::string Case::setup() const {
  if (has("algo")) return (*this)["algo"] + "/" + (*this)["proto"];
  if (!has("flatten")) return has("mesh") ? (*this)["mesh"] : "";
  return join({(*this)["mesh"], (*this)["ranks"], (*this)["flatten"]}, "/");
}

bool Case::has(std::string_view key) const {
  return std::ranges::find(suite_->keys, key, &Key::name) != suite_->keys.end();
}

const std::string& Case::operator[](std::string_view key) const {
  return values_.at(&suite_->key(key) - suite_->keys.data());
}

int Case::integer(std::string_view key) const { return std::stoi((*this)[key]); }
Shape Case::shape() const { return parse_shape((*this)["shape"]); }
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
