#include "harness/exec/scheduling/leading_cases.h"

#include "cases/suites/wording.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLeastCasesToLead = 2000;
constexpr std::size_t kCasesACall = 40;
constexpr std::size_t kCasesWithATwinACall = 3;  // they take a hundred times as long

}  // namespace

std::set<std::string> leading_cases(const Selection& selection, const std::vector<ChangedFunction>& changed) {
  const auto count = selection.counts().find(kLeadingWorld);
  if (changed.empty() || count == selection.counts().end() || count->second < kLeastCasesToLead) return {};
  std::set<std::string> names;
  for (const ChangedFunction& function : changed) {
    for (const std::string& name : split(function.name, '.')) names.insert(name);
  }

  std::map<const Suite*, std::size_t> most;
  std::map<std::pair<const Suite*, std::string>, std::set<std::pair<std::size_t, std::string>>> plainest;
  selection.for_each_listed(kLeadingWorld, [&](const Case& c) {
    if (c.gives("compile") || is_user_case(c.id())) return;
    const CaseId id = parse_case_id(c.id());
    for (const std::string& call : calls_behind(id)) {
      if (!names.contains(call)) continue;
      if (!most.contains(&c.suite())) {
        const bool has_twin = std::ranges::count(c.suite().plan(c, {}).steps, Step::twin) > 0;
        most[&c.suite()] = has_twin ? kCasesWithATwinACall : kCasesACall;
      }
      auto& kept = plainest[{&c.suite(), call}];
      kept.emplace(id.settings.size(), c.id());
      if (kept.size() > most[&c.suite()]) kept.erase(std::prev(kept.end()));
    }
  });
  std::set<std::string> leading;
  for (const auto& [call, kept] : plainest) {
    for (const auto& [keys, id] : kept) leading.insert(id);
  }
  return leading;
}

}  // namespace rankdiff
