#include "harness/exec/scheduling/attempts.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/movement.h"

namespace rankdiff {
namespace {

// A fault that strikes every few calls must not look like an after-effect.
constexpr int kControlAttempts = 4;
constexpr int kReplays = 2;

std::string in_brief(const Result& attempt) {
  return attempt.symptom.empty() ? std::string(name_of(attempt.status))
                                 : fmt::format("{}: {}", name_of(attempt.status), attempt.symptom);
}

// It must pass after the rest of the history, and fail again whenever the failed cases are part of that.
bool is_after_effect(const Result& first, const GroupHistory& history, const Retry& retry) {
  if (history.failed.empty()) return false;
  Strings harmless = history.cases;
  std::erase_if(harmless, [&](const std::string& id) { return contains(history.failed, id); });
  if (std::ranges::any_of(retry(harmless, kControlAttempts), is_failure, &Result::status)) return false;
  for (int replay = 0; replay < kReplays; ++replay) {
    if (retry(history.cases, 1).at(0).status != first.status) return false;
  }
  return true;
}

}  // namespace

Result settle(const std::vector<Result>& attempts, const IsSporadic& is_sporadic) {
  const auto weight = [&](const Result& attempt) {
    const bool may_be_the_machine = is_crash_or_timeout(attempt) && !is_sporadic(attempt) &&
                                    std::ranges::count_if(attempts, is_crash_or_timeout) < 2;
    const bool counts = is_failure(attempt.status) && !may_be_the_machine;
    return std::tuple(!may_be_the_machine, counts, counts && attempt.known.empty(),
                      attempt.status == Status::mismatch,
                      std::ranges::count(attempts, attempt.status, &Result::status));
  };
  Result result = *std::ranges::max_element(attempts.rbegin(), attempts.rend(), {}, weight);
  if (is_sporadic(result)) return result;
  for (const Result& other : attempts) {
    // Where two known defects meet in one case, either may strike first.
    const bool are_known = !other.known.empty() && !result.known.empty();
    if (other.status != result.status && !are_known) result.flaky = in_brief(other);
    if (other.status != result.status || other.digest == result.digest) continue;
    const Movement movement = movement_between(other, result);
    if (movement.worst != Moved::noise || !result.allows_noise) result.flaky = "pass: " + movement.example;
  }
  return result;
}

Result retry_failure(const Result& first, const GroupHistory& history, const Retry& retry,
                     const IsSporadic& is_sporadic) {
  Result alone = retry({}, 1).at(0);
  std::vector<Result> attempts = {first, alone};
  const auto is_a_lone_loss = [&] { return std::ranges::count_if(attempts, is_crash_or_timeout) == 1; };
  if (is_sporadic(first) || is_sporadic(alone)) return settle(attempts, is_sporadic);
  if (is_a_lone_loss() || (is_crash_or_timeout(alone) && alone.status != first.status))
    attempts.push_back(retry(is_failure(alone.status) ? Strings() : history.cases, 1).at(0));
  Result result = settle(attempts, is_sporadic);
  if (is_failure(alone.status) || !is_failure(result.status) || !is_after_effect(first, history, retry))
    return result;
  alone.flaky = fmt::format("after another case had failed, {}", in_brief(first));
  return alone;
}

}  // namespace rankdiff
