#include "reports/analysis/harm.h"

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "reports/analysis/blame.h"
#include "reports/store/verdict.h"

namespace rankdiff {

Severity harm_shown_by(const Change& change, const Result& result) {
  if (change.kind != FindingKind::flaky) return severity_of(name_of(result.status));
  // It ends with what the attempt that disagreed gave: "timeout: a rank never returns".
  const Severity of_attempt = severity_of(split(split(change.after->flaky, ':')[0], ' ').back());
  return is_failure(result.status) ? std::min(of_attempt, severity_of(name_of(result.status))) : of_attempt;
}

bool touches_users_code(const Finding& finding) {
  return !finding.change.empty() || !finding.used.empty() || finding.blame == kPatch ||
         is_user_case(finding.minimal);
}

void order_by_harm(std::vector<Finding>& findings) {
  static constexpr std::array kOrder = {Standing::fresh, Standing::flaky, Standing::drift, Standing::known,
                                        Standing::fixed};
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(std::ranges::find(kOrder, standing_of(finding)), !touches_users_code(finding),
                      finding.severity, finding.kind, finding.change.empty());
  });
}

void note_features(Finding& finding, const ReportContext& context) {
  if (!context.features_of) return;
  std::set<Strings> sets = {context.features_of(finding.minimal)};
  for (const std::string& id : finding.case_ids) sets.insert(context.features_of(id));
  finding.needs = smallest_sets({sets.begin(), sets.end()});
  for (const std::vector<Strings>& some : {finding.needs, {sets.begin(), sets.end()}}) {
    for (const Strings& set : some) {
      for (const std::string& feature : set) add_once(finding.features, feature);
    }
  }
}

std::vector<Strings> smallest_sets(std::vector<Strings> sets) {
  std::ranges::stable_sort(sets, {}, &Strings::size);
  std::vector<Strings> smallest;
  for (const Strings& set : sets) {
    const auto lies_within = [&](const Strings& other) {
      return std::ranges::all_of(other, [&](const std::string& item) { return contains(set, item); });
    };
    if (std::ranges::none_of(smallest, lies_within)) smallest.push_back(set);
  }
  return smallest;
}

}  // namespace rankdiff
