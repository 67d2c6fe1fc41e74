#include "reports/analysis/own_cases.h"

#include <fmt/core.h>

#include "cases/model/movement.h"
#include "reports/analysis/wording.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestNote = 400;

bool is_between_passes(const Change& change) {
  return change.kind != FindingKind::flaky && change.before != nullptr &&
         change.before->status == Status::pass && change.after->status == Status::pass;
}

std::string verb_of_movement(const Movement& movement) {
  switch (movement.worst) {
    case Moved::noise: return "moves by noise";
    case Moved::form: return "returns another shape or type";
    case Moved::not_finite: return "now returns NaN or infinity";
    default: return movement.extent.empty() ? "changes its bits" : "moves by more than noise";
  }
}

}  // namespace

void describe_own_case(Finding& finding, const Change& first, const ReportContext& context) {
  const Result& result = first.evidence();
  std::string verb = verb_of(first.kind, result.status);
  if (is_between_passes(first)) {
    const Movement movement = movement_between(*first.before, *first.after);
    verb = verb_of_movement(movement);
    finding.symptom = movement.example;
    finding.diagnosis = movement.extent;
    finding.detail.clear();
    if (first.kind == FindingKind::regression && movement.worst == Moved::noise)
      finding.diagnosis += "; noise=True in its decorator makes that a drift";
  } else if (first.kind == FindingKind::flaky) {
    finding.symptom = "another attempt gave " + first.after->flaky;
  } else if (result.status == Status::mismatch && !result.layers.empty()) {
    finding.layers = result.layers;
    if (first.kind != FindingKind::fixed) verb = "first diverges at " + result.origin;
  }
  if (!result.place.empty()) finding.diagnosis += ", from " + result.place;
  if (result.status != Status::pass) finding.logs = result.logs;
  const bool is_edited = first.before != nullptr && was_edited(*first.before, *first.after);
  finding.title = fmt::format("your case {} {}{}", context.subject_of(result.case_id),
                              is_edited ? "was edited since the baseline, and " : "", verb);
}

std::string changed_value_in(const Change& change) {
  const bool has_one = is_user_case(change.after->case_id) && is_between_passes(change);
  return has_one ? movement_between(*change.before, *change.after).example : "";
}

void note_own_case(Run& run, const Cell& cell, const Result& result, const EarlierBuilds& earlier) {
  const std::string where = fmt::format("{} on {} with {}", result.case_id, cell.build.label, cell.backend);
  if (result.status == Status::skipped)
    add_once(run.not_run, where + " could not be judged: " + result.detail);
  if (result.status != Status::pass || !cell.build.gates) return;
  if (!result.judged.empty()) {
    const std::string said = join(split(result.detail, '\n'), "; ");
    run.caveats.push_back(where + ": " +
                          (said.size() <= kLongestNote
                               ? said
                               : said.substr(0, kLongestNote) + "... (results.jsonl has the rest)"));
    return;
  }
  const Comparison comparison = earlier.compare(cell, result);
  if (comparison.kind == FindingKind::drift && comparison.before &&
      comparison.before->owner == earlier.previous() && was_edited(comparison.before->result, result))
    run.not_run.push_back(where +
                          " was edited since the baseline, so its values say nothing of the build; "
                          "make a new baseline, or run the trusted build too");
}

}  // namespace rankdiff
