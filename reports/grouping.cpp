#include "reports/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"

namespace rankdiff {
namespace {

std::string subject_of(const CaseId& id) { return id.find("op") != nullptr ? *id.find("op") : id.suite; }

std::string symptom_of(const Change& change) {
  if (change.kind == FindingKind::drift)
    return "still right, but a stride, a placement or a rounding differs";
  return change.kind == FindingKind::flaky ? "at first " + change.result->flaky : change.evidence->symptom;
}

std::string cause_of(const Change& change) {
  const std::string kind(name_of(change.kind));
  if (!change.evidence->known.empty()) return kind + "\n" + change.evidence->known;
  return join(
      {kind, subject_of(parse_case_id(change.result->case_id)), std::string(name_of(change.evidence->status)),
       symptom_of(change), change.inherited ? "inherited" : ""},
      "\n");
}

std::string verb_of(const Change& change) {
  switch (change.kind) {
    case FindingKind::drift: return "changes its bits";
    case FindingKind::flaky: return "is not repeatable";
    case FindingKind::fixed: return "no longer fails";
    default: break;
  }
  static const Strings verbs = {"passes", "gives a wrong result",   "fails",     "crashes",
                                "hangs",  "is no longer supported", "is skipped"};
  return verbs.at(static_cast<std::size_t>(change.result->status));
}

// The settings, beside its size, that every case of the group has.
std::string shared_settings(const std::vector<CaseId>& ids) {
  Strings shared;
  for (const Setting& setting : ids.at(0).settings) {
    if (contains({"op", "world", "mesh", "shape"}, setting.first)) continue;
    const auto has_it = [&](const CaseId& id) { return std::ranges::count(id.settings, setting) > 0; };
    if (std::ranges::all_of(ids, has_it)) shared.push_back(setting.first + "=" + setting.second);
  }
  // A long list says only that the group has few cases.
  return shared.empty() || shared.size() > 3 ? "" : " with " + join(shared, " and ");
}

Finding finding_of(const std::vector<const Change*>& group, const DefectIndex& defects) {
  std::set<std::string> cases;
  std::set<std::string> cells;
  std::vector<CaseId> ids;
  for (const Change* change : group) {
    cases.insert(change->result->case_id);
    cells.insert(change->result->cell);
    ids.push_back(parse_case_id(change->result->case_id));
  }
  const auto smallest = std::ranges::min_element(ids, {}, size_of);
  const Change& shown = *group[smallest - ids.begin()];
  const auto defect = defects.find(shown.evidence->known);
  return {.kind = shown.kind,
          .title = defect != defects.end()
                       ? defect->second.title
                       : fmt::format("{} {}{}", subject_of(*smallest), verb_of(shown), shared_settings(ids)),
          .symptom = symptom_of(shown),
          .cases = cases.size(),
          .minimal = shown.result->case_id,
          .cells = {cells.begin(), cells.end()},
          .known = shown.evidence->known,
          .inherited = std::ranges::all_of(group, &Change::inherited)};
}

}  // namespace

std::vector<Finding> group_changes(const std::vector<Change>& changes, const DefectIndex& defects) {
  std::map<std::string, std::vector<const Change*>> groups;
  for (const Change& change : changes) groups[cause_of(change)].push_back(&change);
  std::vector<Finding> findings;
  for (const auto& [cause, group] : groups) findings.push_back(finding_of(group, defects));
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::cases);
  return findings;
}

}  // namespace rankdiff
