#include "reports/analysis/blame.h"

#include <fmt/format.h>

#include <algorithm>

namespace rankdiff {
namespace {

constexpr std::size_t kMostReplacementsNamed = 4;

bool is_the_same_failure(const Result& stock, const Result& patched) {
  if (!patched.known.empty() && stock.known == patched.known) return true;
  const auto stock_has = [&](const std::string& sign) { return contains(stock.signs, sign); };
  return stock.status == patched.status && stock.symptom == patched.symptom &&
         std::ranges::all_of(patched.signs, stock_has);
}

struct Cures {
  std::size_t compared = 0;
  std::size_t cured = 0;
};

Cures cures_on(const Build& build, const Run& run) {
  Cures tally;
  for (const CellResults& entry : run.cells) {
    const CellResults* stock = entry.cell.build.label == build.label ? run.stock_cell(entry.cell) : nullptr;
    if (stock == nullptr) continue;
    for (const auto& [id, result] : entry.results) {
      const std::optional<Result> without = stock->ran(id);
      if (!without || result.status == Status::skipped) continue;
      ++tally.compared;
      if (result.status == Status::pass && without->status != Status::pass) ++tally.cured;
    }
  }
  return tally;
}

void note_upstream_changes(const Build& before, const Build& build, Strings& notes) {
  for (const Replacement& now : build.replacements) {
    const auto old = std::ranges::find(before.replacements, now.name, &Replacement::name);
    if (old == before.replacements.end() || old->upstream == now.upstream) continue;
    notes.push_back(fmt::format("{}, which {} replaces, {} from {} to {}", now.name, now.place,
                                now.upstream.empty() ? "went away upstream" : "changed upstream",
                                before.label, build.label));
  }
}

}  // namespace

std::string blame_for(const Change& change, const std::string& framework, const std::optional<Result>& stock,
                      const std::optional<Result>& stock_before) {
  if (!stock) return "";
  if (change.kind == FindingKind::flaky)
    return stock->flaky.empty() && !is_failure(stock->status) ? kPatch : framework;
  if (change.evidence().status == Status::pass)  // it has other bits
    return stock_before && stock_before->digest == stock->digest ? kPatch : framework;
  return is_the_same_failure(*stock, change.evidence()) ? framework : kPatch;
}

void explain_blame(Finding& finding, const Result& shown, const Build& build, const ReportContext& context) {
  if (context.frameworks.contains(finding.blame))
    finding.blame_evidence = context.frameworks.at(finding.blame) + ": it shows without the patch too";
  if (finding.blame != kPatch) return;
  // It only looks like a defect of the framework. Nothing but a waiver of the user's own lets it through.
  const auto defect = context.defects.find(finding.known);
  const bool is_waived =
      defect != context.defects.end() && defect->second.waived && !defect->second.is_shipped;
  if (!finding.known.empty() && !is_waived) {
    finding.title = "with the patch, " + finding.title;
    finding.known.clear();
    finding.condition.clear();
    finding.waived = false;
  }
  Strings places;
  for (const Replacement& replacement : build.replacements) {
    const Strings path = split(replacement.name, '.');
    if (places.size() < kMostReplacementsNamed)
      places.push_back(fmt::format("{}.{} ({})", path.at(path.size() - 2), path.back(), replacement.place));
  }
  finding.blame_evidence = !shown.place.empty() ? "the patch, at " + shown.place
                           : places.empty()
                               ? "the patch: it does not show without it"
                               : "the patch, which replaces " + join(places, ", ") +
                                     (build.replacements.size() > places.size() ? " and more" : "");
}

Strings notes_on_patches(const Run& run, const Run* baseline) {
  Strings notes;
  std::string earlier_cure;
  Build before;
  for (const Run* source : {baseline, &run}) {
    for (const Build& build : source != nullptr ? source->builds() : std::vector<Build>()) {
      const Cures tally = cures_on(build, *source);
      if (tally.compared == 0) continue;
      if (source == &run) {
        note_upstream_changes(before, build, notes);
        notes.push_back(
            tally.cured > 0
                ? fmt::format("on {} the patch cures {}", build.label, counted(tally.cured, "case"))
                : fmt::format("on {} the patch cures nothing{} among the {} compared{}", build.label,
                              earlier_cure.empty() ? "" : " any more", counted(tally.compared, "case"),
                              earlier_cure));
      }
      if (tally.cured > 0) earlier_cure = fmt::format("; on {} it cured {}", build.label, tally.cured);
      before = build;
    }
  }
  return notes;
}

}  // namespace rankdiff
