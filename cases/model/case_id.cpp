#include "cases/model/case_id.h"

#include <fmt/core.h>

#include <cmath>

#include "cases/model/error.h"
#include "cases/model/text.h"

namespace rankdiff {
namespace {

// The product of extents such as 2x3.
double volume(const std::string* extents) {
  double product = 1;
  for (const std::string& extent : split(extents != nullptr ? *extents : "", 'x')) {
    product *= static_cast<double>(parse_integer(extent).value_or(1));
  }
  return product;
}

}  // namespace

const std::string* CaseId::find(std::string_view key) const {
  for (const auto& [name, value] : settings) {
    if (name == key) return &value;
  }
  return nullptr;
}

CaseId CaseId::with(const std::string& key, const std::string& value) const {
  CaseId changed = *this;
  for (auto& [name, old] : changed.settings) {
    if (name == key) old = value;
  }
  if (find(key) == nullptr) changed.settings.emplace_back(key, value);
  return changed;
}

CaseId CaseId::without(const Strings& keys) const {
  CaseId changed = *this;
  std::erase_if(changed.settings, [&](const Setting& setting) { return contains(keys, setting.first); });
  return changed;
}

std::string subject_of(const CaseId& id) {
  const std::string* subject = id.find(id.suite == kUserSuite ? "name" : "op");
  return subject != nullptr ? *subject : id.suite;
}

CaseId parse_case_id(std::string_view text) {
  const Strings parts = split(text, '/');
  CaseId id{parts[0], {}};
  if (id.suite.empty() || id.suite.find('=') != std::string::npos) {
    throw UsageError("it must start with a suite, as in collective/op=all_reduce");
  }
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Strings sides = split(parts[i], '=');
    if (sides.size() != 2 || sides[0].empty() || sides[1].empty()) {
      throw UsageError(fmt::format("'{}' is not of the form key=value", parts[i]));
    }
    if (id.find(sides[0]) != nullptr) throw UsageError(fmt::format("'{}' is given twice", sides[0]));
    id.settings.emplace_back(sides[0], sides[1]);
  }
  return id;
}

std::string to_string(const CaseId& id) {
  std::string text = id.suite;
  for (const auto& [key, value] : id.settings) text.append("/").append(key).append("=").append(value);
  return text;
}

std::optional<double> world_of(const CaseId& id) {
  const std::string* ranks = id.find("mesh") != nullptr ? id.find("mesh") : id.find("world");
  return ranks != nullptr ? std::optional(volume(ranks)) : std::nullopt;
}

CaseSize size_of(const CaseId& id) {
  const std::string text = to_string(id);
  // A case that names its one input is as simple as can be, and the more so the smaller that is.
  if (const std::string* input = id.find("input")) {
    const double magnitude = std::fabs(std::strtod(input->c_str(), nullptr));
    return {id.settings.size() - 2, 0, std::isnan(magnitude) ? HUGE_VAL : magnitude, text.size(), text};
  }
  // One rank or no element is a corner case, which reads worse than a small one.
  const double elements = volume(id.find("shape"));
  return {id.settings.size(), world_of(id) == 1 ? 2.5 : world_of(id).value_or(1),
          elements == 0 ? 2.5 : elements, text.size(), text};
}

}  // namespace rankdiff
