#include "reports/analysis/earlier_builds.h"

#include <algorithm>
#include <span>

#include "cases/model/movement.h"

namespace rankdiff {
namespace {

std::string before_colon(const std::string& text) { return text.substr(0, text.find(':')); }

// Digests of different schemes say nothing about each other.
bool has_other_bits(const Result& before, const Result& after) {
  return before.status == Status::pass && after.status == Status::pass && before.digest != after.digest &&
         before_colon(before.digest) == before_colon(after.digest);
}

// Whether some attempt at the earlier case failed as the later one does. A crash or a timeout that did not
// recur was the machine's doing, and excuses nothing.
bool had_an_attempt_like(const Result& before, const Result& after) {
  const bool may_be_the_machine = after.status == Status::crash || after.status == Status::timeout;
  return before_colon(before.flaky) == name_of(after.status) && is_failure(after.status) &&
         (is_failure(before.status) || !may_be_the_machine);
}

// A known defect is known by its look, so another look is another failure, unless only a message was
// reworded.
bool has_new_sign(const Result& before, const Result& after) {
  if (after.status != Status::mismatch)
    return before.symptom != after.symptom && split(before.origin, ' ')[0] != split(after.origin, ' ')[0];
  return !before.signs.empty() && !std::ranges::all_of(after.signs, [&](const std::string& sign) {
    return contains(before.signs, sign);
  });
}

// Where a run repeats a row of builds, its older builds do not answer for what the row's newer ones fixed.
bool stands_later_in_the_row(const Build& stored, const Build& build, std::span<const Build> later) {
  const VersionOrder order = order_of_version(stored.version);
  return stored.versions() != build.versions() && std::ranges::any_of(later, [&](const Build& other) {
           return stored.versions() == other.versions() ||
                  (order_of_version(build.version) < order && order <= order_of_version(other.version));
         });
}

}  // namespace

const CellResults* EarlierBuild::cell_like(const Cell& cell) const {
  const auto found = std::ranges::find_if(run->cells, [&](const CellResults& entry) {
    return entry.cell.build.label == build.label && entry.cell.is_comparable_with(cell);
  });
  return found == run->cells.end() ? nullptr : &*found;
}

// A stored build may have the same label as one of this run, which then does not come before.
const CellResults* earlier_cell_in_run(const Run& run, const Finding& finding) {
  const std::vector<Build> row = run.builds();
  const auto old = std::ranges::find(row, finding.baseline, &Build::label);
  const auto changed =
      std::ranges::find(row, finding.began.empty() ? finding.build : finding.began, &Build::label);
  if (old >= changed || changed == row.end()) return nullptr;
  return EarlierBuild{&run, *old}.cell_like(run.cell(finding.cells.at(0))->cell);
}

EarlierBuilds::EarlierBuilds(const Run& run, Build build, const Baseline& baseline,
                             const ReportContext& context)
    : run_(run), build_(std::move(build)), accepted_(baseline.accepted), context_(context) {
  const std::vector<Build> row = run.builds();
  const auto own = std::ranges::find(row, build_.label, &Build::label);
  for (const Run* stored : {build_.gates ? baseline.accepted : nullptr, baseline.run}) {
    for (Build& trusted : stored != nullptr ? stored->deciding_builds() : std::vector<Build>()) {
      if (!stands_later_in_the_row(trusted, build_, {own + 1, row.end()}))
        builds_.push_back({stored, std::move(trusted)});
    }
  }
  for (const Build& earlier : std::span(row.begin(), own)) {
    if (earlier.problem.empty()) builds_.push_back({&run, earlier});
  }
  if (!build_.gates && !builds_.empty()) builds_.erase(builds_.begin(), builds_.end() - 1);
}

const EarlierBuild* EarlierBuilds::previous() const {
  return builds_.empty() || builds_.back().run == accepted_ ? nullptr : &builds_.back();
}

bool EarlierBuilds::ran_before(const Cell& cell, const std::string& case_id) const {
  // A CPU build may follow a CUDA build in one run, unless the user asked for NCCL.
  const bool lacks_backend = !cell.required && !cell.skip_reason.empty();
  return std::ranges::any_of(builds_, [&](const EarlierBuild& earlier) {
    const bool counts = earlier.run != accepted_ && !(lacks_backend && earlier.run == &run_);
    const CellResults* entry = counts ? earlier.cell_like(cell) : nullptr;
    return entry != nullptr && entry->ran(case_id);
  });
}

std::vector<EarlierResult> EarlierBuilds::results_like(const Cell& cell, const Result& after) const {
  const bool may_regress = after.status != Status::pass || is_user_case(after.case_id);
  std::vector<EarlierResult> results;
  for (const EarlierBuild& earlier : builds_) {
    const CellResults* entry = may_regress || earlier.run != accepted_ ? earlier.cell_like(cell) : nullptr;
    if (std::optional<Result> result = entry != nullptr ? entry->ran(after.case_id) : std::nullopt)
      results.push_back({&earlier, entry, std::move(*result)});
  }
  return results;
}

Comparison EarlierBuilds::compare(const Cell& cell, const Result& after, bool lost_to_patch) const {
  const std::vector<EarlierResult> earlier = results_like(cell, after);
  for (std::size_t i = earlier.size(); i-- > 0;) {
    if (!has_regressed(earlier[i], after)) continue;
    const Build& first_bad = i + 1 < earlier.size() ? earlier[i + 1].owner->build : build_;
    return {FindingKind::regression, earlier[i], false, first_bad.label};
  }
  if (is_failure(after.status) || lost_to_patch) {
    for (std::size_t i = earlier.size(); i-- > 0;) {
      const Result& before = earlier[i].result;
      if (!is_failure(before.status) && before.status != after.status && !had_an_attempt_like(before, after))
        return {FindingKind::failure, earlier[i]};
    }
    if (earlier.empty()) return {FindingKind::failure};
    return {FindingKind::failure, earlier.back(), !is_user_case(after.case_id)};
  }
  if (earlier.empty()) return {};
  const EarlierResult& last = earlier.back();
  if (is_failure(last.result.status)) {
    const bool is_fixed =
        has_the_same_rules(last) && after.flaky.empty() && !is_sporadic(last.result, build_);
    return {is_fixed ? std::optional(FindingKind::fixed) : std::nullopt, last};
  }
  for (const EarlierResult* before : {&last, &earlier.front()}) {
    const bool repeats =
        !is_user_case(after.case_id) || (before->result.flaky.empty() && after.flaky.empty());
    if (has_other_bits(before->result, after) && repeats) return {FindingKind::drift, *before};
  }
  return {std::nullopt, last};
}

// A revision of a suite's rules may itself have changed the status of the cases that it touched.
bool EarlierBuilds::has_the_same_rules(const EarlierResult& before) const {
  const std::string suite = suite_of(before.result.case_id);
  const int then = before.owner->run->revision_of(suite);
  const int now = run_.revision_of(suite);
  return then == now || (context_.is_revised &&
                         !context_.is_revised(before.result.case_id, std::min(then, now), std::max(then, now),
                                              then < now && before.result.status == Status::pass));
}

bool EarlierBuilds::is_sporadic(const Result& result, const Build& build) const {
  const auto defect = context_.defects.find(result.known);
  return defect != context_.defects.end() && defect->second.is_sporadic_in &&
         defect->second.is_sporadic_in(build);
}

bool EarlierBuilds::has_regressed(const EarlierResult& before, const Result& after) const {
  const Result& old = before.result;
  if (after.status == Status::pass)
    return is_user_case(after.case_id) && has_other_bits(old, after) && has_moved_too_far(old, after);
  if (is_sporadic(after, before.owner->build) || had_an_attempt_like(old, after)) return false;
  return (old.status == Status::pass ||
          (is_failure(old.status) && is_failure(after.status) && fails_in_another_way(before, after))) &&
         has_the_same_rules(before);
}

bool EarlierBuilds::fails_in_another_way(const EarlierResult& before, const Result& after) const {
  const Result& old = before.result;
  if (!old.known.empty() && after.known.empty() && has_new_sign(old, after)) return true;
  // Messages get reworded, so only the exception's type, or what was wrong where, counts.
  if (after.known.empty())
    return old.status != after.status || before_colon(old.symptom) != before_colon(after.symptom);
  // The earlier build had this defect too, behind another that is on record.
  const auto defect = context_.defects.find(after.known);
  const bool uncovered = !old.known.empty() && defect != context_.defects.end() &&
                         defect->second.since <= release_of(before.owner->build.version);
  return old.status != after.status && old.known != after.known && !uncovered;
}

}  // namespace rankdiff
