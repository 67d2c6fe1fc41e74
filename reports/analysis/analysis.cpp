#include "reports/analysis/analysis.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/case_id.h"
#include "cases/model/cell_id.h"
#include "cases/model/likeness.h"
#include "reports/analysis/blame.h"
#include "reports/analysis/layers.h"

namespace rankdiff {
namespace {

// The build that another is compared with.
struct Side {
  const Run* run = nullptr;
  Build build;

  [[nodiscard]] const CellResults* cell_like(const Cell& cell) const {
    if (run == nullptr) return nullptr;
    const auto found = std::ranges::find_if(run->cells, [&](const CellResults& entry) {
      return entry.cell.build.label == build.label && entry.cell.setting() == cell.setting();
    });
    return found == run->cells.end() ? nullptr : &*found;
  }
};

std::optional<Result> result_that_ran(const CellResults* cell, const std::string& id) {
  return cell == nullptr ? std::nullopt : cell->ran(id);
}

const Result* address_of(const std::optional<Result>& result) { return result ? &*result : nullptr; }

std::string before_colon(const std::string& text) { return text.substr(0, text.find(':')); }

// Whether either attempt at the earlier case failed as the later one does.
bool failed_too(const Result& before, const Result& after) {
  return is_failure(before.status) || before_colon(before.flaky) == name_of(after.status);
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

void note_once(Strings& notes, const std::string& note) {
  if (!contains(notes, note)) notes.push_back(note);
}

class Comparison {
 public:
  Comparison(Run& run, const Side& before, const Knowledge& knowledge)
      : run_(run),
        before_(before),
        knowledge_(knowledge),
        comparable_(before.run != nullptr && before.run->specification == run.specification) {}

  std::vector<Group> of(const Build& build) && {
    std::size_t ran = 0;
    std::size_t paired = 0;
    for (const CellResults& entry : run_.cells) {
      if (entry.cell.build.stock_of == build.label && entry.cell.required && !entry.cell.skip_reason.empty())
        note_once(run_.not_run, entry.cell.build.problem.empty()
                                    ? fmt::format("{} on {}: {}", entry.cell.backend, entry.cell.build.label,
                                                  entry.cell.skip_reason)
                                    : entry.cell.build.problem);
      if (entry.cell.build.label != build.label) continue;
      if (entry.cell.driver == kScan) {
        if (!entry.cell.skip_reason.empty()) note_once(run_.not_run, entry.cell.skip_reason);
        continue;
      }
      const CellResults* earlier = before_.cell_like(entry.cell);
      const CellResults* stock = run_.stock_cell(entry.cell);
      const CellResults* earlier_stock =
          earlier != nullptr ? before_.run->stock_cell(earlier->cell) : nullptr;
      for (const auto& [id, result] : entry.results) {
        const std::optional<Result> old = result_that_ran(earlier, id);
        if (result.status == Status::skipped) {
          note_skip(entry.cell, result, old.has_value());
          continue;
        }
        ++ran;
        paired += old ? 1 : 0;
        const std::optional<Result> without = result_that_ran(stock, id);
        const std::optional<Result> old_without = result_that_ran(earlier_stock, id);
        for (Change& change : changes_of(address_of(old), result, build, address_of(without))) {
          const bool goes_on = change.kind == FindingKind::failure && old && old->status != Status::pass;
          change.before = old && !goes_on ? &earlier->results.keep(id) : nullptr;
          change.after = &entry.results.keep(id);
          const std::string blame =
              blame_for(change, address_of(change.kind == FindingKind::fixed ? old_without : without),
                        address_of(old_without));
          changes_[{entry.cell.driver, blame}].push_back(change);
        }
      }
    }
    if (before_.run != nullptr && paired < ran) {
      run_.caveats.push_back(fmt::format("only {} of the {} of {} could be compared with {}", paired,
                                         counted(ran, "result"), build.label, before_.build.label));
    }
    std::vector<Group> groups;
    for (const auto& [part, changes] : changes_) {
      for (Group& group : group_changes(changes, run_, before_.run, knowledge_)) {
        group.finding.blame = part.second;
        explain_blame(group.finding, *group.shown,
                      group.finding.kind == FindingKind::fixed ? before_.build : build);
        note_uses(group);
        groups.push_back(std::move(group));
      }
    }
    name_layers(groups, run_, knowledge_);
    for (Group& group : groups) {
      group.finding.build = build.label;
      group.finding.baseline = before_.build.label;
      for (Lead& lead : group.leads) {
        const Cell& cell = run_.cell(lead.result->cell)->cell;
        const CellResults* good = group.finding.blame == kPatch                   ? run_.stock_cell(cell)
                                  : group.finding.kind == FindingKind::regression ? before_.cell_like(cell)
                                                                                  : nullptr;
        const std::optional<Result> old = result_that_ran(good, lead.result->case_id);
        if (old && old->status == Status::pass) lead.passed_in = good;
      }
    }
    return groups;
  }

 private:
  void note_uses(Group& group) const {
    if (!run_.scan || !knowledge_.calls_behind) return;
    for (const Result* result : group.results) {
      for (const std::string& call : knowledge_.calls_behind(parse_case_id(result->case_id))) {
        if (is_user_case(result->case_id) || std::ranges::binary_search(run_.scan->calls, call))
          note_once(group.finding.used, call);
      }
    }
  }

  void note_skip(const Cell& cell, const Result& result, bool ran_before) {
    if (!cell.build.problem.empty()) {
      note_once(run_.not_run, cell.build.problem);
    } else if (cell.skip_reason.empty()) {  // the cell ran, but the case needs a package
      const std::string note =
          fmt::format("some {} cases on {} were skipped: {}", parse_case_id(result.case_id).suite,
                      cell.build.label, result.detail);
      note_once(run_.named || ran_before ? run_.not_run : run_.caveats, note);
    } else if (cell.required || ran_before) {
      note_once(run_.not_run, fmt::format("{} on {}{}: {}", cell.backend, cell.build.label,
                                          cell.required ? "" : ", which the baseline ran", result.detail));
    }
  }

  [[nodiscard]] bool is_by_chance(const Result& result, const Build& build) const {
    const auto defect = knowledge_.defects.find(result.known);
    return defect != knowledge_.defects.end() && defect->second.strikes_by_chance &&
           defect->second.strikes_by_chance(build);
  }

  [[nodiscard]] std::vector<Change> changes_of(const Result* before, const Result& after, const Build& build,
                                               const Result* stock) const {
    std::vector<Change> changes;
    if (!after.flaky.empty()) changes.push_back({FindingKind::flaky, before, &after});
    // Another revision of the specification may itself have changed the verdict.
    const bool compared = before != nullptr && comparable_;
    const bool patched_away =
        after.status == Status::unsupported && stock != nullptr && stock->status == Status::pass;
    if (compared && !is_by_chance(after, before_.build) && regressed(*before, after)) {
      changes.push_back({FindingKind::regression, before, &after});
    } else if (is_failure(after.status) || patched_away) {
      const bool inherited = before != nullptr &&
                             (failed_too(*before, after) || (patched_away && before->status == after.status));
      changes.push_back({FindingKind::failure, before, &after, inherited});
    } else if (compared && is_failure(before->status) && after.flaky.empty()) {
      if (!is_by_chance(*before, build)) changes.push_back({FindingKind::fixed, before, &after});
    } else if (compared && before->digest != after.digest &&
               before_colon(before->digest) == before_colon(after.digest)) {
      if (!is_user_case(after.case_id)) {
        changes.push_back({FindingKind::drift, before, &after});
      } else if (before->flaky.empty() && after.flaky.empty()) {
        changes.push_back({FindingKind::regression, before, &after});
      }
    }
    return changes;
  }

  [[nodiscard]] bool regressed(const Result& before, const Result& after) const {
    if (before.status == Status::pass) return after.status != Status::pass && !failed_too(before, after);
    const bool repeatable = before.flaky.empty() && after.flaky.empty();
    return is_failure(before.status) && is_failure(after.status) && repeatable &&
           is_another_kind(before, after);
  }

  [[nodiscard]] bool is_another_kind(const Result& before, const Result& after) const {
    if (!before.known.empty() && after.known.empty() && has_new_sign(before, after)) return true;
    // Messages get reworded, so only the exception's type, or what was wrong where, counts.
    if (after.known.empty())
      return before.status != after.status || before_colon(before.symptom) != before_colon(after.symptom);
    // The earlier build had this defect too, behind another that is on record.
    const auto defect = knowledge_.defects.find(after.known);
    const bool uncovered = !before.known.empty() && defect != knowledge_.defects.end() &&
                           defect->second.since <= release_of(before_.build.version);
    return before.status != after.status && before.known != after.known && !uncovered;
  }

  Run& run_;
  const Side& before_;
  const Knowledge& knowledge_;
  bool comparable_;
  std::map<std::pair<std::string, std::string>, std::vector<Change>> changes_;  // by driver and blame
};

Side side_of(const Run& baseline, Run& run) {
  const Build build = baseline.cells.empty() ? Build{} : baseline.cells.back().cell.build;
  if (!build.problem.empty())
    run.not_run.push_back("the comparison with the baseline, whose last build was unusable: " +
                          build.problem);
  if (baseline.specification != run.specification) {
    run.caveats.emplace_back(
        "the baseline was judged by another revision of the specification, so nothing counts as a regression "
        "from it");
  }
  return {&baseline, build};
}

// One finding for each driver that the build keeps from starting.
void note_faults(Run& run, const Build& build, const Side& before) {
  std::map<std::string, Finding> findings;
  for (const CellResults& entry : run.cells) {
    const Cell& cell = entry.cell;
    if (cell.build.label != build.label || !cell.fault || entry.results.empty()) continue;
    Finding& finding = findings
                           .try_emplace(cell.driver, Finding{.title = cell.fault->title,
                                                             .symptom = cell.fault->symptom,
                                                             .minimal = (*entry.results.begin()).first,
                                                             .build = build.label,
                                                             .baseline = before.build.label,
                                                             .status = std::string(name_of(Status::skipped)),
                                                             .detail = cell.fault->detail})
                           .first->second;
    finding.cases += entry.results.size();
    finding.cells.push_back(cell.id());
    if (run.stock_cell(cell) != nullptr)
      std::tie(finding.blame, finding.blame_evidence) =
          std::pair(kPatch, "the patch: the build starts without it");
    const CellResults* earlier = before.cell_like(cell);
    if (earlier != nullptr && earlier->cell.skip_reason.empty()) finding.kind = FindingKind::regression;
  }
  for (auto& [driver, finding] : findings) run.findings.push_back(std::move(finding));
}

// Looks up the finding's first case in every build at hand.
void note_versions(Finding& finding, const Result& shown, const Run& run, const Run* baseline) {
  const std::string setting = CellId(shown.cell).setting();
  for (const Run* source : {baseline, &run}) {
    for (std::size_t i = 0; source != nullptr && i < source->cells.size(); ++i) {
      const CellResults& entry = source->cells[i];
      if (entry.cell.setting() != setting || !entry.cell.build.stock_of.empty()) continue;
      const std::optional<Result> result = entry.ran(shown.case_id);
      if (!result) continue;
      if (result->status == Status::pass) note_once(finding.unaffected, entry.cell.build.versions());
      if (family_of(*result) == family_of(shown)) note_once(finding.affected, entry.cell.build.versions());
    }
  }
}

}  // namespace

std::vector<Lead> analyse(Run& run, const Run* baseline, const Knowledge& knowledge) {
  run.findings.clear();
  run.not_run.clear();
  run.caveats.clear();
  std::vector<Lead> leads;
  Side before = baseline != nullptr ? side_of(*baseline, run) : Side{};
  for (const Build& build : run.builds()) {
    note_faults(run, build, before);
    for (Group& group : Comparison(run, before, knowledge).of(build)) {
      if (group.finding.kind != FindingKind::drift && group.finding.kind != FindingKind::flaky &&
          group.shown->status != Status::pass)
        note_versions(group.finding, *group.shown, run, baseline);
      run.findings.push_back(std::move(group.finding));
      leads.insert(leads.end(), group.leads.begin(), group.leads.end());
    }
    if (build.problem.empty()) before = {&run, build};
  }
  if (!run.missing_shards.empty())
    run.not_run.push_back(fmt::format("the merge lacks {}: {}", counted(run.missing_shards.size(), "shard"),
                                      join(run.missing_shards, ", ")));
  if (!run.complete) run.not_run.emplace_back("the run did not finish; --resume continues it");
  run.patch_notes = notes_on_patches(run, baseline);
  for (const Finding& finding : run.scan ? run.scan->findings : std::vector<Finding>()) {
    if (run.cell(finding.cells.at(0)) != nullptr) run.findings.push_back(finding);
  }
  // Within a kind, what the user's code is touched by comes first.
  std::ranges::stable_sort(run.findings, {}, [](const Finding& finding) {
    return std::tuple(finding.kind, finding.change.empty(), finding.used.empty());
  });
  std::ranges::stable_sort(leads, {}, [](const Lead& lead) {
    return std::pair(lead.kind != FindingKind::regression && !lead.result->known.empty(), lead.kind);
  });
  return leads;
}

Run last_build_of(Run run) {
  const std::string label = run.cells.empty() ? "" : run.cells.back().cell.build.label;
  run.keep_only(label);
  for (CellResults& entry : run.cells) entry.cell.build.gates = entry.cell.build.label == label;
  return run;
}

}  // namespace rankdiff
