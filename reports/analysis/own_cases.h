// What a report says of the user's own cases.
#pragma once

#include "reports/analysis/clusters.h"
#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

// Sets the title, the symptom and the diagnosis of a finding whose first change is this one.
void describe_own_case(Finding& finding, const Change& first, const ReportContext& context);

// The id of the user's entry that explains a change between two passes, or empty.
std::string entry_behind_change(const Change& change, const Cell& cell, const ReportContext& context);

// Adds to the run's notes what a pass of one of them covered, and what it left out.
void note_own_case(Run& run, const Cell& cell, const Result& result, const EarlierBuilds& earlier);

}  // namespace rankdiff
