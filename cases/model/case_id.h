// The syntax of case ids and selectors: suite/key=value/... What the keys mean is each suite's business.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cases/model/text.h"

namespace rankdiff {

using Setting = std::pair<std::string, std::string>;

struct CaseId {
  std::string suite;
  std::vector<Setting> settings;

  // Null if the id does not give the key.
  [[nodiscard]] const std::string* find(std::string_view key) const;
  // The id with this key set, or left out.
  [[nodiscard]] CaseId with(const std::string& key, const std::string& value) const;
  [[nodiscard]] CaseId without(const Strings& keys) const;

  bool operator==(const CaseId&) const = default;
};

// Throws UsageError with the cause alone; the caller knows what the text was meant to be.
CaseId parse_case_id(std::string_view text);
std::string to_string(const CaseId& id);
inline std::string suite_of(std::string_view id) { return std::string(id.substr(0, id.find('/'))); }

// The suite of the user's own cases. No specification covers them, so any change of their bits is a
// regression.
inline constexpr const char* kUserSuite = "user";
inline bool is_user_case(std::string_view id) { return id.starts_with("user/"); }

}  // namespace rankdiff
