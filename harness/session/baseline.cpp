#include "harness/session/baseline.h"

#include "cases/suites/catalog.h"
#include "harness/session/known.h"
#include "reports/store/store.h"

namespace rankdiff {

Run load_deciding_builds(const fs::path& folder, const DefectList& defects) {
  Run run = load_run(folder);
  run.keep_deciding_builds();
  match_again(run, defects);
  return run;
}

StoredBaseline baseline_of(const Invocation& invocation, const DefectList& defects) {
  StoredBaseline baseline;
  if (!invocation.config.baseline.empty())
    baseline.run = load_deciding_builds(invocation.config.baseline, defects);
  if (!invocation.accepted.empty()) baseline.accepted = load_deciding_builds(invocation.accepted, defects);
  return baseline;
}

std::map<std::string, int> suite_revisions() {
  std::map<std::string, int> revisions;
  for (const Suite& suite : suites()) {
    if (!suite.revisions.empty()) revisions[suite.name] = 1 + static_cast<int>(suite.revisions.size());
  }
  return revisions;
}

}  // namespace rankdiff
