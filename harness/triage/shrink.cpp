#include "harness/triage/shrink.h"

#include <set>

#include "cases/core/keys.h"
#include "cases/model/likeness.h"
#include "cases/shrink/neighbours.h"

namespace rankdiff {
namespace {

std::string model_name(const Result& result) { return split(result.model, '(')[0]; }

bool same_size(const Case& a, const Case& b) {
  return &a.suite() == &b.suite() && a.world() == b.world() && a.shape() == b.shape() &&
         a.elements() == b.elements();
}

// For two cases of one suite.
bool differ_in(Role role, const Case& a, const Case& b) {
  return a.value_for(role) != nullptr && *a.value_for(role) != *b.value_for(role);
}

// The settings of `to` that `from` does not have.
CaseId change_between(const Case& from, const Case& to) {
  CaseId change{to.suite().name};
  for (const Key& key : to.suite().keys) {
    if (&from.suite() != &to.suite() || from[key.name] != to[key.name])
      change.settings.emplace_back(key.name, to[key.name]);
  }
  return change;
}

class Shrinker {
 public:
  Shrinker(Case c, const Result& failure, const Trials& trials)
      : trials_(trials), case_(std::move(c)), shrunk_{failure} {}

  Shrunk finish() && {
    while (step() || step_with_other_values()) {
    }
    const bool large = element_count(case_.shape()) > kFewElements;
    if (const std::optional<Case> plain = with_plain_values(case_);
        plain && (large || shrunk_.result.symptom.starts_with("wrong values"))) {
      const Strings passing = shrunk_.passing;
      move_to(*plain);
      shrunk_.passing = passing;
    }
    return std::move(shrunk_);
  }

 private:
  static constexpr std::int64_t kFewElements = 4;

  // A change that lost the failure will most likely do so again, as long as only options have gone since.
  // With such changes tried last, a case with many options takes about one trial for each.
  bool step() {
    shrunk_.passing.clear();
    std::vector<Case> neighbours = simpler_neighbours(case_);
    std::stable_partition(neighbours.begin(), neighbours.end(), [&](const Case& c) {
      return !rejected_.contains(to_string(change_between(case_, c)));
    });
    for (const Case& c : neighbours) {
      const CaseId change = change_between(case_, c);
      if (move_to(c)) {
        if (!c.suite().roles().without(change, {Role::option}).settings.empty()) rejected_.clear();
        return true;
      }
      rejected_.insert(to_string(change));
    }
    return false;
  }

  // A smaller case draws other values, and may pass only because none of them is one that the fault hits.
  bool step_with_other_values() {
    if (shrunk_.result.status != Status::mismatch || !shrunk_.result.known.empty() ||
        case_.value_for(Role::shape) == nullptr || case_.elements() > 4096)
      return false;
    const auto passes = [&](const Case& c) {
      return !trials_.out_of_time() && trials_.run(c).status == Status::pass;
    };
    const Strings passing = shrunk_.passing;
    const bool values_matter =
        element_count(case_.shape()) > kFewElements || std::ranges::any_of(with_other_values(case_), passes);
    for (const Case& neighbour : values_matter ? simpler_neighbours(case_) : std::vector<Case>()) {
      if (std::ranges::any_of(with_other_values(neighbour),
                              [&](const Case& c) { return is_progress(c) && move_to(c); }))
        return true;
    }
    shrunk_.passing = passing;
    return false;
  }

  // Other values alone are no step forward.
  [[nodiscard]] bool is_progress(const Case& c) const {
    const auto without_inputs = [](const Case& whole) {
      return whole.suite().roles().without(parse_case_id(whole.id()), {Role::values, Role::sample});
    };
    return without_inputs(c) != without_inputs(case_);
  }

  // At the same size, another type or layout may hit another fault, which shows in the mistake that fits it.
  [[nodiscard]] bool fits_another_mistake(const Case& c, const Result& result) const {
    if (!same_size(c, case_) || result.model == shrunk_.result.model) return false;
    const bool was_specific = has_specific_model(shrunk_.result);
    const bool is_specific = has_specific_model(result);
    // Other values must not lose the mistake that fits; and small ones can fit one by chance.
    if (differ_in(Role::values, c, case_) && (was_specific || (is_specific && has_small_values(c))))
      return true;
    return result.known.empty() && model_name(result) != model_name(shrunk_.result) &&
           (differ_in(Role::element_type, c, case_) ? is_specific || was_specific
                                                    : is_specific && was_specific);
  }

  bool move_to(const Case& c) {
    if (trials_.out_of_time()) return false;
    Result result = trials_.run(c);
    if (result.status == Status::pass) shrunk_.passing.push_back(c.id());
    if (!fail_alike(result, shrunk_.result) || fits_another_mistake(c, result) ||
        is_another_mistake(shrunk_.result, result) || !trials_.is_eligible(c))
      return false;
    case_ = c;
    shrunk_.result = std::move(result);
    return true;
  }

  const Trials& trials_;
  Case case_;
  Shrunk shrunk_;
  std::set<std::string> rejected_;  // changes that lost the failure
};

}  // namespace

Shrunk shrink(const Case& c, const Result& failure, const Trials& trials) {
  return Shrinker(c, failure, trials).finish();
}

bool fail_alike(const Result& a, const Result& b) {
  return a.known == b.known && a.status == b.status && (!a.known.empty() || family_of(a) == family_of(b));
}

}  // namespace rankdiff
