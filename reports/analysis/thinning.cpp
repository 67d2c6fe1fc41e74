#include "reports/analysis/thinning.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "cases/model/case_id.h"
#include "cases/model/likeness.h"

namespace rankdiff {
namespace {

constexpr std::size_t kChangesKeptWhole = 15000;

std::string look_of(const Result* result) {
  if (result == nullptr) return "";
  return join({std::string(name_of(result->status)), result->known, family_of(*result), result->symptom,
               result->order, result->flaky, result->searched ? "searched" : ""},
              "\n");
}

}  // namespace

Thinning::Thinning(const std::vector<const Run*>& runs, const ReportContext& context) : context_(context) {
  for (const Run* run : runs) {
    for (std::size_t i = 0; run != nullptr && i < run->investigations.size(); ++i)
      investigated_.insert(run->investigations[i].case_id);
  }
}

bool Thinning::keeps(const Change& change, const std::string& partition) {
  const std::string& id = change.after->case_id;
  if (++changes_ <= kChangesKeptWhole || is_user_case(id)) return true;
  Lookalikes& alike = by_look_[fmt::format(
      "{} {} {} {} {} {}\n{}\n{}", partition, name_of(change.kind), change.inherited, change.after->cell,
      suite_of(id), context_.subject_of(id), look_of(change.after), look_of(change.before))];
  CaseSize size = context_.size_of(id);
  const bool is_simplest = alike.seen++ == 0 || size < alike.simplest;
  if (is_simplest) alike.simplest = std::move(size);
  alike.is_flaky = change.kind == FindingKind::flaky;
  if (alike.seen == 1) without_first_ = &alike;
  if (is_simplest || std::has_single_bit(alike.seen) || investigated_.contains(id)) return true;
  alike.counted.push_back(stable_hash(id));
  return false;
}

void Thinning::kept_as(const Result* result) {
  if (without_first_ != nullptr) by_first_[result].push_back(std::exchange(without_first_, nullptr));
}

void Thinning::add_counted(Group& group) const {
  std::vector<std::uint64_t> cases;
  for (const Result* result : group.results) {
    cases.push_back(stable_hash(result->case_id));
    if (!by_first_.contains(result)) continue;
    for (const Lookalikes* alike : by_first_.at(result)) {
      if (alike->is_flaky != (group.finding.kind == FindingKind::flaky)) continue;
      cases.insert(cases.end(), alike->counted.begin(), alike->counted.end());
      group.finding.spread[result->cell][suite_of(result->case_id)] += alike->counted.size();
    }
  }
  std::ranges::sort(cases);
  group.finding.cases = std::unique(cases.begin(), cases.end()) - cases.begin();
}

}  // namespace rankdiff
