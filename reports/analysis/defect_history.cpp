#include "reports/analysis/defect_history.h"

#include <algorithm>
#include <set>

#include "cases/model/cell_id.h"
#include "reports/analysis/harm.h"
#include "reports/analysis/nearness.h"

namespace rankdiff {
namespace {

constexpr const char* kPresent = "present";
constexpr const char* kAbsent = "absent";
constexpr const char* kUntested = "untested";

constexpr int kFarthestWayRound = 8;
constexpr std::size_t kMostWaysRoundTried = 5000;  // a suite and build

using Sightings = std::vector<const Finding*>;  // of one defect

bool is_sighting(const Finding& finding) {
  return finding.kind <= FindingKind::failure && !finding.case_ids.empty() &&
         finding.status != name_of(Status::pass);
}

// A defect that is not on record is known again on another build by its cases and the way they fail.
bool are_one_defect(const Finding& a, const Finding& b) {
  if (!a.known.empty() || !b.known.empty()) return a.known == b.known;
  const auto is_shared = [&](const std::string& id) { return std::ranges::binary_search(b.case_ids, id); };
  return a.build != b.build && a.status == b.status && std::ranges::any_of(a.case_ids, is_shared);
}

class Historian {
 public:
  Historian(const Run& run, const ReportContext& context) : run_(run), context_(context) {}

  DefectHistory history_of(const Sightings& sightings) {
    const Finding& last = **std::ranges::max_element(sightings, {}, [&](const Finding* finding) {
      return std::ranges::find(builds_, finding->build, &Build::label);
    });
    DefectHistory history{static_cast<std::size_t>(&last - run_.findings.data())};
    for (const Build& build : builds_) history.states.emplace_back(state_on(build, sightings));
    for (const Finding* finding : sightings)
      history.needs.insert(history.needs.end(), finding->needs.begin(), finding->needs.end());
    history.needs = smallest_sets(history.needs);
    note_dates(history, last);
    if (const std::optional<CaseId> nearest = way_round(last)) {
      history.way_round = to_string(*nearest);
      history.change = change_in_words(parse_case_id(last.minimal), *nearest);
    }
    return history;
  }

 private:
  // A case that fails in another way says nothing of this defect.
  [[nodiscard]] const char* state_on(const Build& build, const Sightings& sightings) const {
    if (std::ranges::count(sightings, build.label, &Finding::build) > 0) return kPresent;
    const char* state = kUntested;
    for (const Finding* finding : sightings) {
      for (const std::string& cell : finding->cells) {
        const CellResults* entry = run_.cell(build.label + "/" + CellId(cell).setting());
        if (entry == nullptr || !entry->cell.is_comparable_with(run_.cell(cell)->cell)) continue;
        for (const std::string& id : finding->case_ids) {
          const std::optional<Result> result = entry->ran(id);
          // A call that stays refused has no finding on a build that does not gate.
          if (result && result->status == Status::unsupported && finding->status == name_of(result->status))
            return kPresent;
          if (result && result->status == Status::pass) state = kAbsent;
        }
      }
    }
    return state;
  }

  // What the run has seen comes first. Beyond its builds, a known defect's entry speaks.
  void note_dates(DefectHistory& history, const Finding& finding) const {
    const Strings& states = history.states;
    const auto first = std::ranges::find(states, kPresent);
    const auto after_last = std::find(states.rbegin(), states.rend(), kPresent).base();
    const auto cured = std::find(after_last, states.end(), kAbsent);
    if (const auto entry = context_.defects.find(finding.known); entry != context_.defects.end())
      std::tie(history.began, history.fixed) =
          std::tie(entry->second.first_release, entry->second.fixed_release);
    if (std::find(states.begin(), first, kAbsent) != first)
      history.began = builds_[first - states.begin()].label;
    if (cured != states.end()) history.fixed = builds_[cured - states.begin()].label;
  }

  std::optional<CaseId> way_round(const Finding& finding) {
    if (is_user_case(finding.minimal)) return std::nullopt;
    const CaseId minimal = parse_case_id(finding.minimal);
    const CellId cell(finding.cells.at(0));
    std::optional<CaseId> nearest;
    int least = kFarthestWayRound + 1;
    const auto offer = [&](const CaseId& other) {
      const int distance = distance_between(minimal, other, context_.roles_of(finding.minimal));
      if (distance > 0 && distance < least) std::tie(nearest, least) = std::tie(other, distance);
    };
    for (const Investigation& made : run_.investigations) {
      if (made.minimal.case_id != finding.minimal || CellId(made.cell).server() != cell.server()) continue;
      for (const std::string& id : made.passing) offer(parse_case_id(id));
    }
    std::ranges::for_each(passes(cell, minimal.suite), offer);
    return nearest;
  }

  // Smallest cases have short ids, and so has whatever is near one.
  const std::vector<CaseId>& passes(const CellId& cell, const std::string& suite) {
    const auto [entry, is_new] = passes_.try_emplace(join({cell.server(), cell.backend, suite}, "/"));
    if (!is_new) return entry->second;
    std::set<std::pair<std::size_t, std::string>> shortest;
    for (const CellResults& other : run_.cells) {
      if (other.cell.server() != cell.server() || other.cell.backend != cell.backend) continue;
      for (const auto& [id, result] : other.results) {
        if (result.status == Status::pass && suite_of(id) == suite) shortest.emplace(id.size(), id);
        if (shortest.size() > kMostWaysRoundTried) shortest.erase(std::prev(shortest.end()));
      }
    }
    for (const auto& [size, id] : shortest) entry->second.push_back(parse_case_id(id));
    return entry->second;
  }

  const Run& run_;
  const ReportContext& context_;
  const std::vector<Build> builds_ = run_.builds();
  std::map<std::string, std::vector<CaseId>> passes_;
};

}  // namespace

std::vector<DefectHistory> defect_histories(const Run& run, const ReportContext& context) {
  if (run.builds().size() < 2) return {};
  std::vector<Sightings> defects;
  for (const Finding& finding : run.findings) {
    if (!is_sighting(finding)) continue;
    const auto has_it = [&](const Sightings& sightings) {
      return std::ranges::any_of(sightings,
                                 [&](const Finding* other) { return are_one_defect(finding, *other); });
    };
    const auto same = std::ranges::find_if(defects, has_it);
    (same != defects.end() ? *same : defects.emplace_back()).push_back(&finding);
  }
  Historian historian(run, context);
  std::vector<DefectHistory> histories;
  for (const Sightings& sightings : defects) histories.push_back(historian.history_of(sightings));
  std::ranges::stable_sort(
      histories, {}, [&](const DefectHistory& history) { return run.findings[history.finding].severity; });
  return histories;
}

}  // namespace rankdiff
