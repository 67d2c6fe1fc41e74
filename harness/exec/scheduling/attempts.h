// Decides a case's result where it was tried more than once. Wrong bits once are wrong, and so is an
// exception. Only a crash or a timeout that does not recur may be the machine's doing.
#pragma once

#include <functional>

#include "cases/model/result.h"

namespace rankdiff {

inline bool is_crash_or_timeout(const Result& result) {
  return result.status == Status::crash || result.status == Status::timeout;
}

// Whether a known defect that shows only in some runs explains the result.
using IsSporadic = std::function<bool(const Result&)>;

// The attempt that stands, marked `flaky` if another disagrees with it.
Result settle(const std::vector<Result>& attempts, const IsSporadic& is_sporadic);

// The cases that a group of ranks has run, oldest first.
struct GroupHistory {
  Strings cases;
  Strings failed;  // those among them that were reported as failures
};

// Starts new ranks, runs the `earlier` cases on them, and then gives one attempt after another at the case.
using Retry = std::function<std::vector<Result>(const Strings& earlier, int attempts)>;

// The result of a case that failed on ranks with this history.
Result retry_failure(const Result& first, const GroupHistory& history, const Retry& retry,
                     const IsSporadic& is_sporadic);

}  // namespace rankdiff
