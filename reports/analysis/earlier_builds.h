// Compares one result with what earlier builds gave for the same case.
#pragma once

#include "cases/model/finding.h"
#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// The stored results that a run is compared with. Either may be null.
struct Baseline {
  const Run* run = nullptr;  // it stands for its builds that gated
  // Set for a night of a history: the last result of each case that did not fail a night.
  const Run* accepted = nullptr;
};

struct EarlierBuild {
  const Run* run = nullptr;
  Build build;

  // Its cell with the same driver, backend and world size, or null. A stand-in is never like a GPU.
  [[nodiscard]] const CellResults* cell_like(const Cell& cell) const;
};

// The cell like the finding's first on the build that it was compared with, or null if that build is not one
// of the run's own.
const CellResults* earlier_cell_in_run(const Run& run, const Finding& finding);

struct EarlierResult {
  const EarlierBuild* owner = nullptr;
  const CellResults* cell = nullptr;
  Result result;
};

struct Comparison {
  std::optional<FindingKind> kind;      // nothing if there is nothing to report
  std::optional<EarlierResult> before;  // the result that shows the change, or else the latest
  bool inherited = false;               // for a failure: every earlier build had it too
  std::string began;                    // for a regression: the first build after `before` that ran the case
};

// The builds that one build of a run is compared with. One that gates answers to all that came before it, so
// that a regression is not forgotten once two builds in a row have it. Any other answers to the last alone.
class EarlierBuilds {
 public:
  EarlierBuilds(const Run& run, Build build, const Baseline& baseline, const ReportContext& context);

  [[nodiscard]] const std::vector<EarlierBuild>& all() const { return builds_; }

  // The usable build just before it, or null.
  [[nodiscard]] const EarlierBuild* previous() const;

  [[nodiscard]] bool ran_before(const Cell& cell, const std::string& case_id) const;

  // `lost_to_patch` says that the case is unsupported, and passes without the user's patches.
  [[nodiscard]] Comparison compare(const Cell& cell, const Result& after, bool lost_to_patch = false) const;

 private:
  [[nodiscard]] std::vector<EarlierResult> results_like(const Cell& cell, const Result& after) const;
  [[nodiscard]] bool has_the_same_rules(const EarlierResult& before) const;
  [[nodiscard]] bool is_sporadic(const Result& result, const Build& build) const;
  [[nodiscard]] bool has_regressed(const EarlierResult& before, const Result& after) const;
  [[nodiscard]] bool fails_in_another_way(const EarlierResult& before, const Result& after) const;

  const Run& run_;
  Build build_;
  const Run* accepted_;
  const ReportContext& context_;
  std::vector<EarlierBuild> builds_;  // oldest first
};

}  // namespace rankdiff
