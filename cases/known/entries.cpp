#include "cases/known/entries.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "cases/known/conditions.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {

std::map<std::string, std::string> known_defect_files();

namespace {

void allow_only(const toml::table& table, const Strings& keys) {
  for (const auto& [key, value] : table) {
    if (!contains(keys, key.str()))
      throw UsageError(fmt::format("unknown key '{}'; {}", key.str(), hint(key.str(), keys)));
  }
}

std::string text_at(const toml::table& table, std::string_view key, bool required = true) {
  if (!table.contains(key) && !required) return "";
  if (!table.contains(key)) throw UsageError(fmt::format("the entry needs '{}'", key));
  std::string text = table[key].value_or(std::string());
  if (text.empty()) throw UsageError(fmt::format("'{}' must be a string in quotes, and not empty", key));
  return text;
}

// A single value stands for a list of one.
std::vector<const toml::node*> items_at(const toml::table& table, std::string_view key) {
  const toml::node* node = table.get(key);
  if (node == nullptr || (node->is_array() && node->as_array()->empty()))
    throw UsageError(fmt::format("the entry needs '{}'", key));
  if (!node->is_array()) return {node};
  std::vector<const toml::node*> items;
  for (const toml::node& item : *node->as_array()) items.push_back(&item);
  return items;
}

std::string text_of(const toml::node& node, std::string_view key) {
  std::string text = node.value_or(std::string());
  if (text.empty()) throw UsageError(fmt::format("'{}' must hold strings that are not empty", key));
  return text;
}

// Names in any case: a list of them, or one string that holds several.
Strings words_at(const toml::table& table, std::string_view key) {
  Strings words;
  for (const toml::node* item : items_at(table, key)) {
    std::string text = lower_case(text_of(*item, key));
    std::ranges::replace_if(
        text, [](char letter) { return letter == ',' || letter == '|'; }, ' ');
    std::ranges::remove_copy(split(text, ' '), std::back_inserter(words), "");
  }
  if (words.empty()) throw UsageError(fmt::format("'{}' names nothing", key));
  return words;
}

bool flag_at(const toml::table& table, std::string_view key) {
  if (!table.contains(key) || table[key].is_boolean()) return table[key].value_or(false);
  const std::string text = lower_case(table[key].value_or(std::string()));
  if (text != "true" && text != "false") throw UsageError(fmt::format("'{}' must be true or false", key));
  return text == "true";
}

std::optional<Release> release_at(const toml::table& table, std::string_view key) {
  std::string text = text_at(table, key, false);
  if (text.empty()) return std::nullopt;
  if (text.starts_with('v')) text.erase(0, 1);
  if (std::isdigit(static_cast<unsigned char>(text[0])) == 0)
    throw UsageError(fmt::format("'{}' must be a version such as \"2.13.0\"", key));
  return release_of(text);
}

std::string date_at(const toml::table& table, std::string_view key) {
  if (!table.contains(key)) return "";
  std::optional<toml::date> date = table[key].value<toml::date>();
  try {
    if (!date) date = toml::parse("day = " + table[key].value_or(std::string()))["day"].value<toml::date>();
  } catch (const toml::parse_error&) {
    date.reset();
  }
  if (!date) throw UsageError(fmt::format("'{}' must be a date such as 2027-01-31", key));
  return fmt::format("{:04}-{:02}-{:02}", date->year, date->month, date->day);
}

Signature signature_of(const toml::node& node) {
  const toml::table* table = node.as_table();
  if (table == nullptr) return {text_of(node, "symptoms")};
  allow_only(*table, {"text", "when"});
  return {text_at(*table, "text"), checked_condition(text_at(*table, "when"))};
}

KnownDefect parse_defect(const toml::table& table) {
  allow_only(table, {"id",      "title",   "reason",   "link",     "searched",      "example",  "when",
                     "since",   "fixed",   "statuses", "symptoms", "sparse",        "sporadic", "package",
                     "drivers", "expires", "suites",   "detail",   "same_cause_as", "way_round"});
  KnownDefect defect{text_at(table, "id"), text_at(table, "title", false), text_at(table, "reason"),
                     text_at(table, "link", false), text_at(table, "example", false)};
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (!std::ranges::all_of(defect.id, is_plain))
    throw UsageError("'id' may hold only letters, digits, _ and -");
  if (defect.title.empty()) defect.title = defect.id;
  if (!defect.example.empty()) defect.example = parse_case(defect.example).id();
  for (const toml::node* item : items_at(table, "when"))
    defect.when.push_back(checked_condition(text_of(*item, "when")));
  if (table.contains("drivers")) defect.drivers = words_at(table, "drivers");
  for (const std::string& name : table.contains("suites") ? words_at(table, "suites") : Strings{})
    defect.suites.push_back(suite_named(name).name);
  defect.detail = text_at(table, "detail", false);
  defect.same_cause_as = text_at(table, "same_cause_as", false);
  if (table.contains("way_round")) defect.way_round = parse_case(text_at(table, "way_round")).id();
  defect.sparse = flag_at(table, "sparse");
  defect.sporadic = flag_at(table, "sporadic");
  defect.package = lower_case(text_at(table, "package", false));
  if (!defect.package.empty() && defect.package != "torchao")
    throw UsageError("'package' can only be \"torchao\"; leave it out for a defect of the framework");
  defect.since = release_at(table, "since");
  defect.fixed = release_at(table, "fixed");
  const Strings statuses = {"mismatch", "error", "crash", "timeout", "unsupported", "changed"};
  for (const std::string& name : words_at(table, "statuses")) {
    if (!contains(statuses, name))
      throw UsageError(fmt::format("'{}' is not the status of a defect; {}", name, hint(name, statuses)));
    // A case of the user's own whose values have changed still has the status `pass`.
    defect.statuses.push_back(status_named(name).value_or(Status::pass));
  }
  for (const toml::node* item : items_at(table, "symptoms")) defect.signatures.push_back(signature_of(*item));
  return defect;
}

// A waiver may name a defect that is already listed, instead of describing one.
KnownDefect listed_defect(const toml::table& table, const std::vector<KnownDefect>& listed) {
  allow_only(table, {"id", "reason", "link", "expires"});
  const std::string id = text_at(table, "id");
  const auto found = std::ranges::find(listed, id, &KnownDefect::id);
  if (found != listed.end()) return *found;
  Strings ids;
  for (const KnownDefect& defect : listed) ids.push_back(defect.id);
  throw UsageError(
      fmt::format("the entry has no 'when', and no known defect is called '{}'; {}", id, hint(id, ids)));
}

std::vector<KnownDefect> parse_file(const DefectFile& file, const std::vector<KnownDefect>& listed) {
  std::vector<KnownDefect> defects;
  std::size_t line = 1;
  try {
    const toml::table document = toml::parse(file.toml);
    if (document.empty()) return {};
    const toml::array* entries = document["defect"].as_array();
    if (entries == nullptr || !entries->is_array_of_tables() || document.size() != 1)
      throw UsageError("it must hold [[defect]] tables only");
    for (const toml::node& entry : *entries) {
      line = entry.source().begin.line;
      const toml::table& table = *entry.as_table();
      const bool refers = file.waives && !table.contains("when") && !table.contains("symptoms");
      KnownDefect defect = refers ? listed_defect(table, listed) : parse_defect(table);
      const auto count_in = [&](const std::vector<KnownDefect>& some) {
        return std::ranges::count(some, defect.id, &KnownDefect::id);
      };
      if (count_in(defects) + (refers ? 0 : count_in(listed)) > 0)
        throw UsageError(fmt::format("another entry already has the id '{}'", defect.id));
      defect.file = file.name;
      defect.expires = date_at(table, "expires");
      defect.waives = file.waives;
      defects.push_back(std::move(defect));
    }
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", file.name, error.source().begin.line, error.description()));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}:{}: {}", file.name, line, error.what()));
  }
  return defects;
}

}  // namespace

const std::vector<KnownDefect>& shipped_defects() {
  static const std::vector<KnownDefect> defects = [] {
    std::vector<KnownDefect> all;
    for (const auto& [name, text] : known_defect_files()) {
      for (KnownDefect& defect : parse_file({"", text}, all)) {
        if (defect.drivers.empty())
          defect.drivers = name == "torch.toml" ? Strings{"torch", "libtorch"} : Strings{split(name, '.')[0]};
        all.push_back(std::move(defect));
      }
    }
    return all;
  }();
  return defects;
}

DefectList load_defects(const std::vector<DefectFile>& files, const std::string& today) {
  DefectList list{shipped_defects()};
  std::vector<KnownDefect> seen = shipped_defects();  // a waiver may still name one that has expired
  Strings lapsed;
  for (const DefectFile& file : files) {
    std::ptrdiff_t next = 0;
    for (KnownDefect& defect : parse_file(file, seen)) {
      seen.push_back(defect);
      for (const Condition& condition : defect.when) {
        for (const std::string& setting : impossible_settings(condition))
          list.notes.push_back(
              fmt::format("the entry {} in {} names {}, which no case has", defect.id, file.name, setting));
      }
      const auto same = std::ranges::find(list.defects, defect.id, &KnownDefect::id);
      if (!defect.expires.empty() && defect.expires < today) {
        list.notes.push_back(fmt::format("the entry {} in {} expired on {}, and no longer counts", defect.id,
                                         file.name, defect.expires));
        lapsed.push_back(defect.id);
      } else if (same != list.defects.end()) {
        *same = std::move(defect);
      } else if (!contains(lapsed, defect.id)) {
        list.defects.insert(list.defects.begin() + next++, std::move(defect));
      }
    }
  }
  return list;
}

}  // namespace rankdiff
