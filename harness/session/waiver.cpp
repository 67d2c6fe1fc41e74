#include "harness/session/waiver.h"

#include <fmt/core.h>

#include <set>

#include "cases/known/defects.h"
#include "cases/suites/catalog.h"
#include "harness/session/known.h"
#include "reports/store/verdict.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestPattern = 300;
constexpr const char* kReasonLine = "reason = \"Say here why this does not concern you.\"\n";

struct Failure {
  Result result;
  Traits traits;
};

std::vector<Failure> failures_in(const Finding& finding, const Run& run,
                                 const std::function<bool(const Result&)>& is_wanted) {
  std::vector<Failure> failures;
  for (const std::string& cell : finding.cells) {
    const CellResults& entry = *run.cell(cell);
    for (const std::string& id : finding.case_ids) {
      const std::optional<Result> result = entry.ran(id);
      if (result && result->status != Status::pass && is_wanted(*result))
        failures.push_back({*result, entry.cell.with_traits(stored_traits_of(id))});
    }
  }
  return failures;
}

Strings signs_of(const Result& result) {
  return result.signs.empty() ? Strings{result.symptom} : result.signs;
}

// It must survive a terminal and a clipboard, so a wildcard stands for all but printable ASCII.
std::string pattern_for(const std::string& sign) {
  std::string pattern;
  for (const char letter : sign.substr(0, kLongestPattern)) {
    const char kept = letter >= ' ' && letter <= '~' ? letter : '*';
    if (kept != '*' || !pattern.ends_with('*')) pattern += kept;
  }
  return pattern.empty() ? "*" : pattern;
}

std::string toml_list(const Strings& texts) {
  Strings quoted;
  for (const std::string& text : texts)
    quoted.push_back("\"" + join(split(join(split(text, '\\'), "\\\\"), '"'), "\\\"") + "\"");
  return quoted.size() == 1 ? quoted[0] : "[\n  " + join(quoted, ",\n  ") + ",\n]";
}

using Cases = std::vector<const Traits*>;

// The clause that admits just the values that these cases have, unless one of them has none.
std::optional<Clause> clause_round(const Cases& cases, const std::string& key) {
  std::set<std::string> values;
  for (const Traits* traits : cases) {
    const auto found = traits->find(key);
    if (found == traits->end() || found->second.empty()) return std::nullopt;
    values.insert(found->second);
  }
  return Clause{key, {values.begin(), values.end()}};
}

// Adds conditions that hold for all of `own` and none of `others`. Each narrows `start` by the clause that
// rules out the most, until none is left. Where no clause helps, each half of `own` gets conditions of its
// own.
bool add_conditions(Condition start, const Cases& own, Cases others, Strings& conditions) {
  while (true) {
    std::erase_if(others, [&](const Traits* traits) { return !holds(start, *traits); });
    if (others.empty()) break;
    std::optional<Clause> best;
    std::pair<std::ptrdiff_t, std::size_t> least(std::ssize(others), 0);  // cases left, and values named
    for (const auto& [key, value] : *own[0]) {
      const std::optional<Clause> clause = clause_round(own, key);
      if (!clause) continue;
      const std::pair cost(
          std::ranges::count_if(others, [&](const Traits* traits) { return holds({*clause}, *traits); }),
          clause->values.size());
      if (cost < least) std::tie(best, least) = std::tie(clause, cost);
    }
    if (!best) {
      const auto middle = own.begin() + std::ssize(own) / 2;
      return own.size() > 1 && add_conditions(start, {own.begin(), middle}, others, conditions) &&
             add_conditions(start, {middle, own.end()}, others, conditions);
    }
    std::erase_if(start, [&](const Clause& clause) { return clause.key == best->key; });
    start.push_back(*best);
  }
  add_once(conditions, to_string(start));
  return true;
}

// The suite, the functions under test, and whatever the finding's own condition says of all these cases.
Condition widest_condition(const Finding& finding, const Cases& own) {
  const std::string& suite = own[0]->at("suite");
  Condition condition = {{"suite", {suite}}};
  if (const std::optional<Clause> subjects =
          clause_round(own, suite_named(suite).roles().key_for(Role::subject)))
    condition.push_back(*subjects);
  for (const Clause& clause : finding.condition.empty() ? Condition() : parse_condition(finding.condition)) {
    const bool is_shared =
        std::ranges::all_of(own, [&](const Traits* traits) { return holds({clause}, *traits); });
    if (is_shared && std::ranges::count(condition, clause.key, &Clause::key) == 0)
      condition.push_back(clause);
  }
  return condition;
}

bool shares_its_defect(const Finding& finding, const Run& run) {
  return std::ranges::any_of(run.findings, [&](const Finding& other) {
    return &other != &finding && other.known == finding.known && other.build == finding.build &&
           standing_of(other) == Standing::fresh;
  });
}

// The failures of other findings that the entry's statuses and symptoms would fit. The finding's own cases on
// another build are the same defect.
std::vector<Failure> lookalikes_of(const KnownDefect& entry, const Finding& finding, const Run& run) {
  std::vector<Failure> lookalikes;
  for (const Finding& other : run.findings) {
    if (&other == &finding || other.kind > FindingKind::failure) continue;
    const auto looks_alike = [&](const Result& result) {
      return (other.build == finding.build ||
              !std::ranges::binary_search(finding.case_ids, result.case_id)) &&
             std::ranges::any_of(signs_of(result), [&](const std::string& sign) {
               return entry.shows(result.status, sign, {});
             });
    };
    std::ranges::move(failures_in(other, run, looks_alike), std::back_inserter(lookalikes));
  }
  return lookalikes;
}

// The symptoms hold a hash of the new values, so a further change is not let through.
std::string waiver_for_changed_values(const Finding& finding) {
  Strings patterns;
  for (const std::string& change : finding.changed_values) add_once(patterns, pattern_for(change));
  const std::string name = parse_case(finding.minimal).subject();
  return fmt::format(
      "[[defect]]\nid = \"{0}_{1:06x}\"\n{2}when = \"suite=user name={0}\"\nstatuses = \"changed\"\nsymptoms "
      "= {3}\n",
      name, stable_hash(join(patterns, "")) >> 40, kReasonLine, toml_list(patterns));
}

}  // namespace

std::string waiver_for(const Finding& finding, const Run& run) {
  if (finding.kind > FindingKind::failure) return "";
  if (!finding.changed_values.empty()) return waiver_for_changed_values(finding);
  if (!finding.known.empty() && !shares_its_defect(finding, run))
    return fmt::format("[[defect]]\nid = \"{}\"\n{}", finding.known, kReasonLine);

  const std::vector<Failure> failures = failures_in(finding, run, [](const Result&) { return true; });
  KnownDefect entry;
  Strings statuses;
  Strings patterns;
  std::map<std::string, Cases> by_suite;
  for (const auto& [result, traits] : failures) {
    if (!traits.contains("suite")) return "";  // a later release of rankdiff made the run
    by_suite[traits.at("suite")].push_back(&traits);
    if (!contains(statuses, name_of(result.status))) entry.statuses.push_back(result.status);
    add_once(statuses, std::string(name_of(result.status)));
    for (const std::string& sign : signs_of(result)) add_once(patterns, pattern_for(sign));
  }
  for (const std::string& pattern : patterns) entry.signatures.push_back({pattern});

  const std::string& driver = run.cell(finding.cells.at(0))->cell.driver;
  const std::vector<Failure> lookalikes = lookalikes_of(entry, finding, run);
  Cases others;
  for (const Failure& failure : lookalikes) {
    if (failure.traits.at("driver") == driver) others.push_back(&failure.traits);
  }
  Strings conditions;
  for (const auto& [suite, own] : by_suite) {
    if (!add_conditions(widest_condition(finding, own), own, others, conditions)) return "";
  }
  if (conditions.empty()) return "";
  return fmt::format(
      "[[defect]]\nid = \"{}_{:06x}\"\ntitle = {}\n{}drivers = \"{}\"\nwhen = {}\nstatuses = "
      "\"{}\"\nsymptoms = {}\n",
      suite_of(finding.minimal), stable_hash(join(conditions, "") + join(patterns, "") + driver) >> 40,
      toml_list({pattern_for(finding.title)}), kReasonLine, driver, toml_list(conditions),
      join(statuses, ", "), toml_list(patterns));
}

}  // namespace rankdiff
