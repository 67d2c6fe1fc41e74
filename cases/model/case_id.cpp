#include "cases/model/case_id.h"

#include <fmt/core.h>

#include "cases/model/error.h"
#include "cases/model/text.h"

namespace rankdiff {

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

}  // namespace rankdiff
