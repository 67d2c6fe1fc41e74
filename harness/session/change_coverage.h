// Measures how many of the functions that changed from the trusted build to the candidate the cases enter.
#pragma once

#include "harness/session/start.h"
#include "harness/triage/source_reader.h"
#include "reports/store/run.h"

namespace rankdiff {

// Only some of a build's drivers have any.
SourceTree source_of(const Run& run, const std::string& label);

// The interpreter of the build with the newest Python, which reads the most syntax.
std::string newest_python(const Run& run, const std::vector<Provided>& builds);

// Before the cases run: compares the first usable build with the last that decides, and has the ranks of that
// one record the functions that they enter. It does nothing if the run has no two such builds.
void start_coverage(Run& run, SourceReader& reader);

// After them: ends the recording, and notes which changed functions the user's cases and source lead to.
void finish_coverage(Run& run, const SourceReader& reader);

}  // namespace rankdiff
