// The known defects that a command works with, and what they say about a run.
#pragma once

#include "cases/known/entries.h"
#include "matrix/config/config.h"
#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// None if the id is not valid: a stored run may come from a later release, with suites and keys that this one
// lacks.
Traits stored_traits_of(const std::string& id);

// The shipped ones and those of --known and --waive. Throws UsageError.
DefectList defects_of(const Config& config);

ReportContext report_context_of(const DefectList& list);

// For stored results: asks the user's entries, as they are today, about each failure.
void match_again(Run& run, const DefectList& list);

// Notes the entries that have expired, or are stale or over-broad on a build that gates.
void audit_entries(Run& run, const DefectList& list);

}  // namespace rankdiff
