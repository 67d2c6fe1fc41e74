// The counts that the dashboard, the summary and JUnit share.
#pragma once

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

struct Tally {
  std::array<std::size_t, kStandingNames.size()> findings{};
  Counts results{};
};

// Of the builds with these labels.
Tally tally_of(const Run& run, const Strings& labels);

// The labels of the builds that gate, or else of the last.
Strings deciding_builds(const Run& run);

// One suite in one cell.
struct Tile {
  Counts counts{};
  std::size_t unlisted = 0;           // failures that no known defect explains
  std::string skip_reason;            // of its first skipped case
  std::vector<std::size_t> findings;  // their positions in the run
};

// By suite.
std::map<std::string, Tile> tiles_of(const Run& run, const CellResults& entry);

// "12 pass, 1 error"
std::string counts_in_words(const Counts& counts);

// "sharding rules: exercised 571 of 630 operators; new and without a case: aten.fft"
std::string coverage_in_words(const RuleCoverage& coverage);

}  // namespace rankdiff
