#include "reports/analysis/separation.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace rankdiff {
namespace {

constexpr std::size_t kMostClauses = 5;
constexpr std::size_t kMostValuesListed = 3;

// How many rows have each value of each key.
class ValueCounts {
 public:
  explicit ValueCounts(const Rows& rows) {
    for (const Traits* row : rows) {
      for (const auto& [key, value] : *row) ++counts_[key][value];
    }
  }

  [[nodiscard]] const std::map<std::string, std::size_t>& values_of(const std::string& key) const {
    static const std::map<std::string, std::size_t> none;
    const auto found = counts_.find(key);
    return found == counts_.end() ? none : found->second;
  }

  [[nodiscard]] double count(const Clause& clause) const {
    std::size_t total = 0;
    for (const auto& [value, rows] : values_of(clause.key)) total += clause.admits(value) ? rows : 0;
    return static_cast<double>(total);
  }

 private:
  std::map<std::string, std::map<std::string, std::size_t>> counts_;
};

// The keys and traits that a condition may test, each with whether it is a quantity, which bounds suit: it
// takes only whole numbers, and is no flag. Of a mesh and a shape, the traits `world` and `elements` are the
// quantities.
using Testable = std::map<std::string, bool>;

Testable testable_in(const Traits& row, const ValueCounts& failing, const ValueCounts& passing,
                     const KeyRoles& roles) {
  Testable keys;
  for (const auto& [key, ignored] : row) {
    const Role role = roles.of(key);
    if (role == Role::sample || role == Role::single_input) continue;
    bool is_whole = role != Role::shape && (role != Role::ranks || key == "world");
    bool is_flag = true;
    for (const ValueCounts* counts : {&failing, &passing}) {
      for (const auto& [value, count] : counts->values_of(key)) {
        is_whole = is_whole && parse_integer(value);
        is_flag = is_flag && (value == "0" || value == "1");
      }
    }
    keys[key] = is_whole && (!is_flag || key == "elements");
  }
  return keys;
}

// What can be said of a key that takes these values. The clauses that are easiest to read come first.
void add_clauses(std::vector<Clause>& clauses, const std::string& key, bool is_quantity,
                 const Strings& values, const ValueCounts& passing) {
  std::set<std::int64_t> numbers;
  for (const std::string& value : values) {
    if (const std::optional<std::int64_t> number = parse_integer(value)) numbers.insert(*number);
  }
  const bool quantity = is_quantity && !numbers.empty();
  if (quantity && *numbers.begin() > 0)
    clauses.push_back({key, {std::to_string(*numbers.begin())}, Relation::at_least});
  if (values.size() <= kMostValuesListed) clauses.push_back({key, values});
  if (quantity) clauses.push_back({key, {std::to_string(*numbers.rbegin())}, Relation::at_most});

  const auto& others = passing.values_of(key);
  const auto usual = std::ranges::max_element(others, {}, [](const auto& entry) { return entry.second; });
  if (!quantity && usual != others.end() && !contains(values, usual->first))
    clauses.push_back({key, {usual->first}, Relation::not_among});
}

double log_choices(double count, double chosen) {
  return std::lgamma(count + 1) - std::lgamma(chosen + 1) - std::lgamma(count - chosen + 1);
}

// How unlikely by chance, as a logarithm, a clause must be to be believed. There are hundreds to pick from.
double evidence_needed_for(const Clause& clause, const ValueCounts& passing, bool tested, bool kept) {
  if (kept && tested && clause.relation != Relation::at_most)
    return clause.relation == Relation::not_among ? -2 : -4;
  const double variety = std::log(static_cast<double>(passing.values_of(clause.key).size()) + 1);
  const double spelling = clause.relation == Relation::not_among
                              ? 2 * variety + 1
                              : variety * static_cast<double>(clause.values.size() - 1) * 2;
  return (tested ? 1 : 4) + spelling;
}

// Drops each clause that the others make needless, the latest chosen last.
Condition pruned(Condition condition, const Rows& passing) {
  const std::size_t covered = rows_where(passing, condition).size();
  for (std::size_t i = 0; i < condition.size();) {
    Condition shorter = condition;
    shorter.erase(shorter.begin() + static_cast<std::ptrdiff_t>(i));
    if (rows_where(passing, shorter).size() == covered) {
      condition = std::move(shorter);
    } else {
      ++i;
    }
  }
  return condition;
}

}  // namespace

Rows rows_where(const Rows& rows, const Condition& condition) {
  Rows kept;
  std::ranges::copy_if(rows, std::back_inserter(kept),
                       [&](const Traits* row) { return holds(condition, *row); });
  return kept;
}

// Greedy, by the information gain of Quinlan's FOIL.
Condition condition_round(const Traits& seed, const Rows& failing, const Rows& passing,
                          const KeyRoles& roles) {
  const Testable keys = testable_in(seed, ValueCounts(failing), ValueCounts(passing), roles);
  Condition condition;
  Rows inside = failing;
  for (Rows outliers = passing; !outliers.empty();) {
    const ValueCounts fails(inside);
    const ValueCounts passes(outliers);
    std::vector<Clause> clauses;
    for (const auto& [key, is_quantity] : keys)
      add_clauses(clauses, key, is_quantity, {seed.at(key)}, passes);
    // "Any type but f32" would sweep up the failures of other faults; "given at all" is safe.
    std::erase_if(clauses, [](const Clause& clause) {
      return clause.relation == Relation::not_among && clause.values[0] != "none";
    });
    const auto purity = [](double good, double bad) { return std::log(good / (good + bad)); };
    const double before = purity(static_cast<double>(inside.size()), static_cast<double>(outliers.size()));
    const Clause* best = nullptr;
    double best_gain = 0;
    for (const Clause& clause : clauses) {
      const double gain = fails.count(clause) * (purity(fails.count(clause), passes.count(clause)) - before);
      if (gain > best_gain + 1e-9) std::tie(best, best_gain) = std::pair(&clause, gain);
    }
    if (best == nullptr) break;
    condition.push_back(*best);
    inside = rows_where(inside, {*best});
    outliers = rows_where(outliers, {*best});
  }
  return pruned(condition, passing);
}

Condition shared_condition(const Rows& failing, const Rows& passing, const Experiments& experiments,
                           const KeyRoles& roles, const Strings& preconditions) {
  const ValueCounts fails(failing);
  const Testable keys = testable_in(*failing.at(0), fails, ValueCounts(passing), roles);
  const ValueCounts neighbours(experiments.passing);
  const auto hits = static_cast<double>(failing.size());
  Condition condition;
  for (Rows outliers = passing; !outliers.empty() && condition.size() < kMostClauses;) {
    const ValueCounts passes(outliers);
    std::vector<Clause> clauses;
    for (const auto& [key, is_quantity] : keys) {
      Strings values;
      for (const auto& [value, count] : fails.values_of(key)) values.push_back(value);
      add_clauses(clauses, key, is_quantity, values, passes);
    }
    const auto merit = [&](const Clause& clause) {
      const double surprise = log_choices(hits + static_cast<double>(outliers.size()), hits) -
                              log_choices(hits + passes.count(clause), hits);
      const bool tested = neighbours.count(clause) < static_cast<double>(experiments.passing.size());
      const bool completes =
          passes.count(clause) == 0 && clause.relation != Relation::not_among;  // it would earn a "whenever"
      const double needed =
          contains(preconditions, to_string(clause))
              ? 0
              : evidence_needed_for(clause, passes, tested, contains(experiments.keys, clause.key));
      return surprise < 1e-9 ? 0 : surprise + (completes ? 3 : 0) - needed;
    };
    const auto best = std::ranges::max_element(clauses, {}, merit);
    if (best == clauses.end() || merit(*best) <= 0) break;
    condition.push_back(*best);
    outliers = rows_where(outliers, {*best});
  }
  condition = pruned(condition, passing);
  std::stable_partition(condition.begin(), condition.end(),
                        [&](const Clause& clause) { return contains(experiments.keys, clause.key); });
  return condition;
}

}  // namespace rankdiff
