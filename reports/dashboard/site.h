// One dashboard for many runs. The folder needs nothing outside it, and works from a file or any web server:
//
//   index.html   the page
//   badge.svg    the verdict of the last run
//   trend.json   {"nights": [{"name", "started", "verdict", "reason", "builds", ...}, ...],
//                 "findings": [{"title", "first_seen", "seen": [...]}, ...]}
//   data/ID/     what the page loads for one night, and a copy of its repro/ folder
//
// A test or a script reads the trend from trend.json, of which the page holds a copy. Its nights are oldest
// first, and a verdict is "ok", "fail" or "incomplete", for the exit codes 0, 1 and 3.
#pragma once

#include <filesystem>
#include <vector>

namespace rankdiff {

// Runs come oldest first, and each night is named after its folder. Only one run is in memory at a time.
// `out` must be absent, empty or an earlier site, in which every file that rankdiff did not write stays,
// under data/ too. If a run cannot be read, the earlier site stands. Throws UsageError or RunError.
void write_site(const std::vector<std::filesystem::path>& runs, const std::filesystem::path& out);

}  // namespace rankdiff
