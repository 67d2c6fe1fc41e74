#include "cases/known/defects.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>

#include "cases/model/error.h"

namespace rankdiff {

std::map<std::string, std::string> known_defect_files();

namespace {

std::string text_at(const toml::table& table, std::string_view key, bool required = true) {
  const std::optional<std::string> text = table[key].value<std::string>();
  if (!text && (required || table.contains(key))) throw UsageError(fmt::format("'{}' must be a string", key));
  return text.value_or("");
}

Strings texts_at(const toml::table& table, std::string_view key) {
  const toml::array* array = table[key].as_array();
  if (array == nullptr || !array->is_homogeneous<std::string>())
    throw UsageError(fmt::format("'{}' must be a list of strings", key));
  Strings texts;
  for (const toml::node& node : *array) texts.push_back(node.value_or(std::string()));
  return texts;
}

KnownDefect parse_defect(const toml::table& table) {
  const Strings keys = {"id", "title", "reason", "link", "when", "since", "fixed", "statuses", "symptoms"};
  for (const auto& [key, value] : table) {
    if (!contains(keys, key.str()))
      throw UsageError(fmt::format("unknown key '{}'; {}", key.str(), hint(key.str(), keys)));
  }
  KnownDefect defect{text_at(table, "id"), text_at(table, "title"), text_at(table, "reason"),
                     text_at(table, "link", false)};
  for (const std::string& text : texts_at(table, "when")) defect.when.push_back(parse_condition(text));
  if (table.contains("since")) defect.since = release_of(text_at(table, "since"));
  if (table.contains("fixed")) defect.fixed = release_of(text_at(table, "fixed"));
  for (const std::string& name : texts_at(table, "statuses")) {
    const std::optional<Status> status = status_named(name);
    if (!status || !is_failure(*status))
      throw UsageError(fmt::format("'{}' is not the status of a failure", name));
    defect.statuses.push_back(*status);
  }
  defect.symptoms = texts_at(table, "symptoms");
  return defect;
}

}  // namespace

bool KnownDefect::affects(const Release& release) const {
  return (!since || *since <= release) && (!fixed || release < *fixed);
}

bool KnownDefect::covers(const Traits& traits) const {
  return std::ranges::any_of(when, [&](const Condition& condition) { return holds(condition, traits); });
}

bool KnownDefect::looks_like(const Result& result) const {
  return std::ranges::count(statuses, result.status) > 0 &&
         std::ranges::any_of(symptoms, [&](const std::string& part) {
           return result.symptom.find(part) != std::string::npos;
         });
}

std::vector<KnownDefect> parse_known_defects(const std::string& toml, const std::string& origin) {
  std::vector<KnownDefect> defects;
  std::size_t line = 1;
  try {
    const toml::table document = toml::parse(toml);
    const toml::array* entries = document["defect"].as_array();
    if (entries == nullptr || !entries->is_array_of_tables() || document.size() != 1)
      throw UsageError("it must hold [[defect]] tables only");
    for (const toml::node& entry : *entries) {
      line = entry.source().begin.line;
      defects.push_back(parse_defect(*entry.as_table()));
    }
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", origin, error.source().begin.line, error.description()));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}:{}: {}", origin, line, error.what()));
  }
  return defects;
}

const std::vector<KnownDefect>& shipped_defects() {
  static const std::vector<KnownDefect> defects =
      parse_known_defects(known_defect_files().at("torch.toml"), "torch.toml");
  return defects;
}

const KnownDefect* explain_failure(const std::vector<KnownDefect>& defects, const Result& result,
                                   const Traits& traits, const Release& release) {
  const auto found = std::ranges::find_if(defects, [&](const KnownDefect& defect) {
    return defect.affects(release) && defect.looks_like(result) && defect.covers(traits);
  });
  return found == defects.end() ? nullptr : &*found;
}

}  // namespace rankdiff
