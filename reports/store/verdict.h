// From findings to an exit code.
#pragma once

#include "cases/model/error.h"
#include "reports/store/run.h"

namespace rankdiff {

// What a finding means to someone who decides on a release. A known one is on record, waived, or in the
// baseline too.
enum class Standing { fresh, fixed, known, drift, flaky };

inline constexpr std::array<std::string_view, 5> kStandingNames = {"new", "fixed", "known", "drift", "flaky"};

constexpr std::string_view name_of(Standing standing) {
  return kStandingNames.at(static_cast<std::size_t>(standing));
}

Standing standing_of(const Finding& finding);

// Whether the finding alone makes the run fail.
bool blocks(const Run& run, const Finding& finding, const Policy& policy);

// Whether the finding is new, or fails the run under the policy that the run ended with.
bool calls_for_action(const Run& run, const Finding& finding);

// "cases entered 12 of the 40 functions that changed"
std::string entered_in_words(const ChangeCoverage& coverage);

inline constexpr const char* kOnStandIn = "on a stand-in, not a GPU";

ExitCode exit_code_of(const Run& run, const Policy& policy);

// The exit code in words.
struct RunVerdict {
  std::string name;           // "ok", "fail" or "incomplete"
  std::string reason;         // "2 regressions in 2.13.0"
  bool only_scanned = false;  // it is "ok", but only source was scanned, which says nothing of any result
};

// A run that was killed before it could note what it left undone is incomplete too.
RunVerdict verdict_of(const Run& run, const Policy& policy);

}  // namespace rankdiff
