// The first step of grouping. A cluster holds results that, going by the run alone, must share a cause.
#pragma once

#include "cases/model/finding.h"
#include "reports/analysis/context.h"
#include "reports/analysis/separation.h"
#include "reports/store/run.h"

namespace rankdiff {

struct Change {
  FindingKind kind = FindingKind::failure;
  const Result* before = nullptr;  // of a `failure`, only if it was a pass
  const Result* after = nullptr;
  bool inherited = false;

  // The result that shows the cause.
  [[nodiscard]] const Result& evidence() const { return kind == FindingKind::fixed ? *before : *after; }
};

// The traits of cases, worked out once and only when asked for.
class CaseTable {
 public:
  CaseTable(const Run& run, const ReportContext& context) : run_(run), context_(context) {}

  [[nodiscard]] const ReportContext& context() const { return context_; }
  [[nodiscard]] std::string subject_of(const Change& change) const {
    return context_.subject_of(change.after->case_id);
  }

  const Traits& traits(const std::string& case_id, const std::string& cell);

  // The cases of a suite that pass on the build and driver of this cell, or an even sample if there are very
  // many.
  const Rows& passing(const std::string& suite, const std::string& cell);

 private:
  const Run& run_;
  const ReportContext& context_;
  std::map<std::string, Traits> traits_;
  std::map<std::string, Rows> passing_;
};

struct Cluster {
  std::vector<const Change*> members;  // the simplest first; for a regression, one that used to pass
  std::string bucket;                  // equal for clusters that may turn out to be one
  Condition condition;                 // empty if it was not found by a condition
};

std::vector<Cluster> clusters_of(const std::vector<Change>& changes, CaseTable& table);

}  // namespace rankdiff
