#include "reports/analysis/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "cases/model/cell_id.h"
#include "reports/analysis/blame.h"

namespace rankdiff {
namespace {

// Each layer words its exceptions in its own way.
bool fail_alike_across_layers(const Result& a, const Result& b) {
  return a.known == b.known && a.status == b.status;
}

// What became of a group's cases through another driver.
struct SameCases {
  std::size_t passes = 0;
  std::set<const Result*> failures;
};

SameCases same_cases_through(const Group& group, const std::string& driver, const Run& run) {
  SameCases below;
  for (const Result* result : group.results) {
    CellId id(result->cell);
    id.driver = driver;
    const CellResults* cell = run.cell(id.text());
    if (cell == nullptr || !cell->results.contains(result->case_id)) continue;
    const Result& other = cell->results.keep(result->case_id);
    if (other.status == Status::pass) ++below.passes;
    if (fail_alike_across_layers(*result, other)) below.failures.insert(&other);
  }
  return below;
}

std::string driver_of(const Group& group) { return CellId(group.results.at(0)->cell).driver; }

bool has_one_cause(const Group& upper, const Group& lower, const SameCases& below) {
  if (upper.finding.kind != lower.finding.kind || upper.finding.known != lower.finding.known) return false;
  return !upper.finding.known.empty() || below.failures.contains(lower.shown);
}

// The lower group is left without results.
void absorb(Group& upper, Group& lower) {
  upper.finding.cells.insert(upper.finding.cells.end(), lower.finding.cells.begin(),
                             lower.finding.cells.end());
  upper.finding.spread.merge(lower.finding.spread);
  upper.finding.inherited = upper.finding.inherited && lower.finding.inherited;
  std::set<std::string> cases;
  for (const Group* group : {&upper, &lower}) {
    for (const Result* result : group->results) cases.insert(result->case_id);
  }
  upper.finding.cases = std::max(upper.finding.cases, cases.size());
  lower.results.clear();
}

void follow_down(Group& group, std::span<const Layer> layers, std::vector<Group>& groups, const Run& run) {
  Finding& finding = group.finding;
  const Layer* lowest = layers.data();
  for (const Layer& layer : layers.subspan(1)) {
    const SameCases below = same_cases_through(group, layer.driver, run);
    for (Group& other : groups) {
      if (!other.results.empty() && driver_of(other) == layer.driver && has_one_cause(group, other, below))
        absorb(group, other);
    }
    if (finding.kind == FindingKind::fixed) continue;
    if (!below.failures.empty()) {
      lowest = &layer;
      finding.layer = layer.driver;
      finding.layer_evidence = fmt::format("{0} or below: it shows through {0} too", layer.name);
    } else if (below.passes > 0) {
      finding.layer = lowest->driver;
      finding.layer_evidence = fmt::format("{}: the same cases pass through {}", lowest->name, layer.name);
      return;
    }
  }
}

}  // namespace

void name_layers(std::vector<Group>& groups, const Run& run, const ReportContext& context) {
  for (std::span<const Layer> layers = context.layers; !layers.empty(); layers = layers.subspan(1)) {
    for (Group& group : groups) {
      const bool has_a_cause = group.finding.kind != FindingKind::drift &&
                               group.finding.kind != FindingKind::flaky && group.finding.blame != kPatch;
      if (has_a_cause && !group.results.empty() && driver_of(group) == layers[0].driver)
        follow_down(group, layers, groups, run);
    }
  }
  std::erase_if(groups, [](const Group& group) { return group.results.empty(); });
}

}  // namespace rankdiff
