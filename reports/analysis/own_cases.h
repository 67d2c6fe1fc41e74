// What a report says of the user's own cases.
#pragma once

#include "reports/analysis/clusters.h"
#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

// Sets the title, the symptom and the diagnosis of a finding whose first change is this one.
void describe_own_case(Finding& finding, const Change& first, const ReportContext& context);

// For a change between two passes of one of them: the symptom, which a waiver can name. Else empty.
std::string changed_value_in(const Change& change);

// Adds to the run's notes what a pass of one of them covered, and what it left out.
void note_own_case(Run& run, const Cell& cell, const Result& result, const EarlierBuilds& earlier);

}  // namespace rankdiff
