// Puts the results that share a cause into one finding.
#pragma once

#include "reports/analysis/clusters.h"

namespace rankdiff {

// A result that stands for a cluster, and has not been investigated.
struct Representative {
  FindingKind kind = FindingKind::failure;
  const Result* result = nullptr;
  const CellResults* passed_in = nullptr;  // for a regression, the earlier cell in which it passed
};

struct Group {
  Finding finding;
  const Result* shown = nullptr;  // its simplest result
  std::vector<Representative> representatives;
  std::vector<const Result*> results;  // of the later build
};

// The changes of one build of `run`, against one of `earlier`, which may be null. The largest groups come
// first.
std::vector<Group> group_changes(const std::vector<Change>& changes, const Run& run, const Run* earlier,
                                 const ReportContext& context);

}  // namespace rankdiff
