#include "reports/analysis/separation.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace rankdiff {
namespace {

constexpr std::size_t kMostClauses = 5;
constexpr std::size_t kMostValuesListed = 3;

// How many rows have each value of each key.
class Census {
 public:
  explicit Census(const Rows& rows) {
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

bool is_quantity(const std::string& key) {
  static const Strings keys = {"world", "members", "elements", "dims",    "mesh_dims",
                               "order", "root",    "gathers",  "reduces", "cuts"};
  return contains(keys, key);
}

// What can be said of a key that takes these values. The clauses that are easiest to read come first.
void add_clauses(std::vector<Clause>& clauses, const std::string& key, const Strings& values,
                 const Census& passing) {
  if (contains({"seed", "first", "count", "input"}, key)) return;
  std::set<std::int64_t> numbers;
  for (const std::string& value : values) {
    if (const std::optional<std::int64_t> number = parse_integer(value)) numbers.insert(*number);
  }
  const bool quantity = is_quantity(key) && !numbers.empty();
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
double suspicion_of(const Clause& clause, const Census& passing, bool tested, bool kept) {
  const std::string text = to_string(clause);
  if (contains({"elements>=1", "members>=2", "world>=2"}, text))
    return 0;  // without these, little can go wrong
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
Condition condition_round(const Traits& seed, const Rows& failing, const Rows& passing) {
  Condition condition;
  Rows inside = failing;
  for (Rows outliers = passing; !outliers.empty();) {
    const Census fails(inside);
    const Census passes(outliers);
    std::vector<Clause> clauses;
    for (const auto& [key, value] : seed) add_clauses(clauses, key, {value}, passes);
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

Condition shared_condition(const Rows& failing, const Rows& passing, const Experiments& experiments) {
  const Census fails(failing);
  const Census neighbours(experiments.passing);
  const auto hits = static_cast<double>(failing.size());
  Condition condition;
  for (Rows outliers = passing; !outliers.empty() && condition.size() < kMostClauses;) {
    const Census passes(outliers);
    std::vector<Clause> clauses;
    for (const auto& [key, ignored] : *failing.at(0)) {
      Strings values;
      for (const auto& [value, count] : fails.values_of(key)) values.push_back(value);
      add_clauses(clauses, key, values, passes);
    }
    const auto merit = [&](const Clause& clause) {
      const double surprise = log_choices(hits + static_cast<double>(outliers.size()), hits) -
                              log_choices(hits + passes.count(clause), hits);
      const bool tested = neighbours.count(clause) < static_cast<double>(experiments.passing.size());
      const bool completes =
          passes.count(clause) == 0 && clause.relation != Relation::not_among;  // it would earn a "whenever"
      return surprise < 1e-9
                 ? 0
                 : surprise + (completes ? 3 : 0) -
                       suspicion_of(clause, passes, tested, contains(experiments.keys, clause.key));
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
