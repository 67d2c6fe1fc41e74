// The stored results that a run is compared with.
#pragma once

#include "cases/known/entries.h"
#include "harness/session/invocation.h"
#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

struct StoredBaseline {
  std::optional<Run> run;
  std::optional<Run> accepted;

  [[nodiscard]] Baseline view() const { return {run ? &*run : nullptr, accepted ? &*accepted : nullptr}; }
};

// Both throw UsageError.
StoredBaseline baseline_of(const Invocation& invocation, const DefectList& defects);

// A stored run with only the builds that decided it, and with today's known defects.
Run load_deciding_builds(const fs::path& folder, const DefectList& defects);

// Each suite whose rules have been revised, with its revision.
std::map<std::string, int> suite_revisions();

}  // namespace rankdiff
