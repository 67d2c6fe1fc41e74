#include "reports/analysis/analysis.h"

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "cases/model/cell_id.h"
#include "cases/model/likeness.h"
#include "reports/analysis/blame.h"
#include "reports/analysis/coverage.h"
#include "reports/analysis/defect_history.h"
#include "reports/analysis/environment.h"
#include "reports/analysis/harm.h"
#include "reports/analysis/layers.h"
#include "reports/analysis/own_cases.h"
#include "reports/analysis/rule_coverage.h"
#include "reports/analysis/thinning.h"
#include "reports/analysis/unchecked.h"

namespace rankdiff {
namespace {

// What the changes of one finding must have in common.
struct Partition {
  std::string driver;
  std::string blame;
  std::string evidence_against_environment;
  const EarlierBuild* before = nullptr;
  std::string entry;  // of the user's, for values of their own that have changed

  auto operator<=>(const Partition&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the 0
};

Strings operators_of(const Group& group) {
  std::set<std::string> names;
  for (const Result* result : group.results) {
    if (suite_of(result->case_id) != "operator") continue;
    const CaseId id = parse_case_id(result->case_id);
    if (const std::string* name = id.find("op")) names.insert(*name);
  }
  return {names.begin(), names.end()};
}

// The findings of one build.
class BuildAnalysis {
 public:
  BuildAnalysis(const Run& run, const Build& build, const EarlierBuilds& earlier, const Run* baseline,
                const ReportContext& context)
      : run_(run),
        build_(build),
        earlier_(earlier),
        context_(context),
        thinning_({&run, baseline}, context) {}

  std::vector<Group> groups() && {
    for (const CellResults& entry : run_.cells) {
      if (entry.cell.build.label != build_.label || entry.cell.driver == kScan) continue;
      const CellResults* stock = run_.stock_cell(entry.cell);
      for (const auto& [id, result] : entry.results) {
        if (result.status != Status::skipped)
          add(entry, result, stock != nullptr ? stock->ran(id) : std::nullopt);
      }
    }
    std::vector<Group> groups;
    for (const auto& [part, changes] : changes_) {
      for (Group& group :
           group_changes(changes, run_, part.before != nullptr ? part.before->run : nullptr, context_))
        groups.push_back(described(std::move(group), part));
    }
    name_layers(groups, run_, context_);
    return groups;
  }

 private:
  // `stock` is the result without the user's patches.
  void add(const CellResults& entry, const Result& result, const std::optional<Result>& stock) {
    const bool lost_to_patch = result.status == Status::unsupported && stock && stock->status == Status::pass;
    const Comparison comparison = earlier_.compare(entry.cell, result, lost_to_patch);
    // A failure that passed in another attempt is reported once, as a failure.
    const bool is_flaky =
        !result.flaky.empty() && !(is_failure(result.status) && result.flaky.starts_with("pass"));
    if (is_flaky) add_change(FindingKind::flaky, entry, result, comparison, stock);
    if (comparison.kind) add_change(*comparison.kind, entry, result, comparison, stock);
  }

  void add_change(FindingKind kind, const CellResults& entry, const Result& result,
                  const Comparison& comparison, const std::optional<Result>& stock) {
    const std::string id = result.case_id;
    const std::optional<EarlierResult>& before = comparison.before;
    Change change{kind, nullptr, &result, kind == FindingKind::failure && comparison.inherited};
    Partition part{entry.cell.driver, "", "", before ? before->owner : earlier_.previous()};
    std::optional<Result> stock_before;
    if (before) {
      if (kind != FindingKind::failure || before->result.status == Status::pass)
        change.before = &before->result;
      if (const CellResults* cell = before->owner->run->stock_cell(before->cell->cell))
        stock_before = cell->ran(id);
    }
    part.blame =
        blame_for(change, part.driver, kind == FindingKind::fixed ? stock_before : stock, stock_before);
    if (part.blame == kPatch) {
      change.inherited = false;  // the user's code gets no excuse from age
    } else if (kind == FindingKind::regression) {
      part.evidence_against_environment =
          evidence_against_environment(*change.after, before->owner->build, build_);
    }
    const std::string earlier = part.before != nullptr ? part.before->build.label : "";
    if (!thinning_.keeps(change, join({part.blame, part.evidence_against_environment, earlier}, " "))) return;
    change.after = &entry.results.keep(id);
    thinning_.kept_as(change.after);
    if (before) compared_.insert(change.after);
    if (before && change.before != nullptr) change.before = &before->cell->results.keep(id);
    if (kind == FindingKind::regression) began_[change.after] = comparison.began;
    if (const std::string value = changed_value_in(change); !value.empty()) {
      changed_values_[change.after] = value;
      if (context_.defect_behind)
        part.entry =
            context_.defect_behind({.case_id = id, .status = Status::pass, .symptom = value}, entry.cell);
    }
    changes_[part].push_back(change);
  }

  Group described(Group group, const Partition& part) {
    Finding& finding = group.finding;
    thinning_.add_counted(group);
    finding.build = build_.label;
    if (part.before != nullptr) finding.baseline = part.before->build.label;
    if (finding.kind == FindingKind::regression) finding.began = began_[group.shown];
    for (const Result* result : group.results) {
      if (changed_values_.contains(result)) add_once(finding.changed_values, changed_values_.at(result));
    }
    if (!part.entry.empty()) {
      finding.known = part.entry;
      finding.waived = context_.defects.at(part.entry).waived && finding.kind == FindingKind::regression;
    }
    finding.searched = std::ranges::all_of(group.results, &Result::searched);
    finding.advisory =
        finding.searched && finding.kind == FindingKind::failure && part.blame != kPatch &&
        std::ranges::none_of(group.results, [&](const Result* one) { return compared_.contains(one); });
    finding.blame = part.blame;
    explain_blame(finding, *group.shown, finding.kind == FindingKind::fixed ? part.before->build : build_,
                  context_);
    if (!part.evidence_against_environment.empty())
      std::tie(finding.blame, finding.blame_evidence) =
          std::pair(kEnvironment, part.evidence_against_environment);
    note_uses(group);
    finding.operators = operators_of(group);
    note_features(finding, context_);
    for (Representative& representative : group.representatives) {
      const Cell& cell = run_.cell(representative.result->cell)->cell;
      const CellResults* good = finding.blame == kPatch                   ? run_.stock_cell(cell)
                                : finding.kind == FindingKind::regression ? part.before->cell_like(cell)
                                                                          : nullptr;
      const std::optional<Result> old =
          good != nullptr ? good->ran(representative.result->case_id) : std::nullopt;
      if (old && old->status == Status::pass) representative.passed_in = good;
    }
    return group;
  }

  void note_uses(Group& group) const {
    if (!run_.scan || !context_.calls_behind) return;
    for (const Result* result : group.results) {
      for (const std::string& call : context_.calls_behind(parse_case_id(result->case_id))) {
        if (is_user_case(result->case_id) || std::ranges::binary_search(run_.scan->calls, call))
          add_once(group.finding.used, call);
      }
    }
  }

  const Run& run_;
  const Build& build_;
  const EarlierBuilds& earlier_;
  const ReportContext& context_;
  Thinning thinning_;
  std::map<Partition, std::vector<Change>> changes_;
  std::map<const Result*, std::string> began_;
  std::map<const Result*, std::string> changed_values_;
  std::set<const Result*> compared_;  // those that an earlier build has a result for
};

// One finding for each driver that the build keeps from starting.
void note_faults(Run& run, const Build& build, const EarlierBuild* before) {
  std::map<std::string, Finding> findings;
  for (const CellResults& entry : run.cells) {
    const Cell& cell = entry.cell;
    if (cell.build.label != build.label || !cell.fault || entry.results.empty()) continue;
    Finding& finding =
        findings
            .try_emplace(cell.driver, Finding{.title = cell.fault->title,
                                              .symptom = cell.fault->symptom,
                                              .minimal = (*entry.results.begin()).first,
                                              .build = build.label,
                                              .baseline = before != nullptr ? before->build.label : "",
                                              .status = std::string(name_of(Status::skipped)),
                                              .detail = cell.fault->detail})
            .first->second;
    finding.cases += entry.results.size();
    finding.cells.push_back(cell.id());
    if (run.stock_cell(cell) != nullptr)
      std::tie(finding.blame, finding.blame_evidence) =
          std::pair(kPatch, "the patch: the build starts without it");
    const CellResults* earlier = before != nullptr ? before->cell_like(cell) : nullptr;
    if (earlier != nullptr && earlier->cell.skip_reason.empty()) finding.kind = FindingKind::regression;
  }
  for (auto& [driver, finding] : findings) run.findings.push_back(std::move(finding));
}

// Looks up the finding's first case in every build at hand.
void note_versions(Finding& finding, const Result& shown, const Run& run, const Run* baseline) {
  const CellResults* own = run.cell(shown.cell);
  const bool on_stand_in = own != nullptr && own->cell.on_stand_in();
  const std::string setting = CellId(shown.cell).setting();
  for (const Run* source : {baseline, &run}) {
    for (std::size_t i = 0; source != nullptr && i < source->cells.size(); ++i) {
      const CellResults& entry = source->cells[i];
      if (entry.cell.setting() != setting || !entry.cell.build.stock_of.empty() ||
          entry.cell.on_stand_in() != on_stand_in)
        continue;
      const std::optional<Result> result = entry.ran(shown.case_id);
      if (!result) continue;
      if (result->status == Status::pass) add_once(finding.unaffected, entry.cell.build.versions());
      if (family_of(*result) == family_of(shown)) add_once(finding.affected, entry.cell.build.versions());
    }
  }
}

}  // namespace

std::vector<Representative> analyse(Run& run, const Baseline& baseline, const ReportContext& context) {
  run.findings.clear();
  run.rule_coverage.clear();
  std::vector<Representative> representatives;
  for (const Build& build : run.builds()) {
    const EarlierBuilds earlier(run, build, baseline, context);
    note_faults(run, build, earlier.previous());
    if (std::optional<RuleCoverage> coverage = rule_coverage_of(run, build.label, earlier.all()))
      run.rule_coverage.push_back(std::move(*coverage));
    for (Group& group : BuildAnalysis(run, build, earlier, baseline.run, context).groups()) {
      if (group.finding.kind != FindingKind::drift && group.finding.kind != FindingKind::flaky &&
          group.shown->status != Status::pass)
        note_versions(group.finding, *group.shown, run, baseline.run);
      run.findings.push_back(std::move(group.finding));
      representatives.insert(representatives.end(), group.representatives.begin(),
                             group.representatives.end());
    }
  }
  note_unchecked(run, baseline, context);
  run.patch_notes = notes_on_patches(run, baseline.run);
  for (const Finding& finding : run.scan ? run.scan->findings : std::vector<Finding>()) {
    if (run.cell(finding.cells.at(0)) != nullptr) run.findings.push_back(finding);
  }
  order_by_harm(run.findings);
  run.defects = defect_histories(run, context);
  settle_coverage(run, baseline.run);
  std::ranges::stable_sort(representatives, {}, [](const Representative& representative) {
    return std::pair(representative.kind != FindingKind::regression && !representative.result->known.empty(),
                     representative.kind);
  });
  return representatives;
}

}  // namespace rankdiff
