// The counts that the dashboard, the summary and JUnit share.
#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

struct Tally {
  std::array<std::size_t, kStandingNames.size()> findings{};
  Counts results{};
  Counts on_stand_in{};  // they are not among `results`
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

// The same, followed by "; 3 pass on a stand-in, not a GPU" if there are such results.
std::string results_in_words(const Tally& tally);

// How much of the change the cases entered, and where the rest lies, in a few lines.
Strings change_coverage_in_words(const ChangeCoverage& coverage);

// "sharding rules: exercised 571 of 630 operators; new and without a case: aten.fft"
std::string coverage_in_words(const RuleCoverage& coverage);

}  // namespace rankdiff
