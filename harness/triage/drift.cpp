#include "harness/triage/drift.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/judge/differences.h"
#include "matrix/os/interrupt.h"
#include "reports/analysis/earlier_builds.h"
#include "reports/analysis/wording.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostDifferencesKept = 12;
constexpr std::size_t kMostDriftsTried = 4;  // of one finding

// The values that one build gives for one case after another.
class ValueReader {
 public:
  explicit ValueReader(const Contexts& contexts) : contexts_(contexts) {}

  // Returns the case's digest, which is empty unless it passes.
  std::string run(const Case& c, const Cell& cell) {
    if (!runner_ || cell.id() != cell_) {
      runner_.emplace(*contexts_.at(cell.server()), cell,
                      [this](const Plan& ran, const std::vector<Reply>& got) {
                        std::tie(plan, replies) = std::tie(ran, got);
                      });
      cell_ = cell.id();
    }
    std::string digest = runner_->run_once(c, contexts_.at(cell.server())->timeout).digest;
    if (cell.on_gpu()) runner_.reset();  // groups never share a GPU
    return digest;
  }

  Plan plan;
  std::vector<Reply> replies;

 private:
  const Contexts& contexts_;
  std::optional<CaseRunner> runner_;
  std::string cell_;
};

// Returns why it cannot say, if so. A case counts only if both builds give the bits that they gave in the
// run.
std::string explain(Finding& finding, const Run& run, ValueReader& before, ValueReader& after) {
  if (earlier_cell_in_run(run, finding) == nullptr)
    return "The old values are not at hand, since the trusted build is a stored baseline.";
  Strings ids = {finding.minimal};
  for (std::size_t i = 0; i < finding.case_ids.size() && ids.size() < kMostDriftsTried; ++i)
    add_once(ids, finding.case_ids[i]);
  for (const std::string& id : ids) {
    for (const std::string& cell : finding.cells) {
      const CellResults& entry = *run.cell(cell);
      const CellResults* earlier = EarlierBuild{&run, {.label = finding.baseline}}.cell_like(entry.cell);
      const std::optional<Result> old = earlier != nullptr ? earlier->ran(id) : std::nullopt;
      const std::optional<Result> now = entry.ran(id);
      if (!old || !now || old->digest == now->digest) continue;
      const Case c = parse_case(id);
      if (before.run(c, earlier->cell) != old->digest || after.run(c, entry.cell) != now->digest) continue;
      finding.differences = differences_of(after.plan, before.replies, after.replies);
      if (finding.diagnosis.empty() && !finding.differences.empty())
        finding.diagnosis = difference_in_words(finding.differences[0]);
      const std::size_t all = finding.differences.size();
      finding.differences.resize(std::min(all, kMostDifferencesKept));
      Strings notes;
      if (id != finding.minimal) notes.push_back(fmt::format("The differences are those of {}.", id));
      if (all > kMostDifferencesKept)
        notes.push_back(
            fmt::format("These are the largest {} of {} differences.", kMostDifferencesKept, all));
      return join(notes, " ");
    }
  }
  return "A build gave yet other bits when the case ran again. So they depend on chance or on earlier calls, "
         "and "
         "need not be due to the upgrade.";
}

}  // namespace

void explain_drift(Run& run, const Contexts& contexts, double seconds) {
  const Clock::time_point deadline = seconds_from_now(seconds);
  std::multimap<std::string, Finding*> by_cell;  // so that most cases find their ranks up
  for (Finding& finding : run.findings) {
    if (finding.kind == FindingKind::drift && !finding.case_ids.empty() && finding.differences.empty() &&
        !is_user_case(finding.minimal))
      by_cell.emplace(finding.cells.at(0), &finding);
  }
  ValueReader before(contexts);
  ValueReader after(contexts);
  for (const auto& [cell, finding] : by_cell) {
    try {
      throw_if_interrupted();
      finding->detail = Clock::now() < deadline
                            ? explain(*finding, run, before, after)
                            : "There was no time to compare the values; --shrink gives more.";
    } catch (const std::exception& error) {
      finding->detail = fmt::format("The values could not be compared: {}", error.what());
    }
  }
}

}  // namespace rankdiff
