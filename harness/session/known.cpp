#include "harness/session/known.h"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <fmt/format.h>

#include "cases/generate/smoke_choice.h"
#include "cases/known/audit.h"
#include "cases/known/features.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"
#include "cases/suites/wording.h"
#include "harness/drivers/driver.h"

namespace rankdiff {
namespace {

// A revision that a later release made may have touched anything.
bool is_revised(const std::string& id, int after, int up_to, bool passed_before) {
  const Traits traits = stored_traits_of(id);
  if (traits.empty()) return true;
  const std::vector<Revision>& revisions = suite_named(traits.at("suite")).revisions;
  for (int revision = std::max(after, 1) + 1; revision <= up_to; ++revision) {
    if (revision - 2 >= std::ssize(revisions)) return true;
    const auto& [cases, only_allows_more] = revisions[revision - 2];
    if (!(passed_before && only_allows_more) && holds(parse_condition(cases), traits)) return true;
  }
  return false;
}

std::string release_in_words(const std::string& package, const std::optional<Release>& release) {
  return release ? last_line(fmt::format("{} {}", package, fmt::join(*release, "."))) : "";
}

}  // namespace

Traits stored_traits_of(const std::string& id) {
  try {
    return parse_case(id).traits();
  } catch (const UsageError&) {
    return {};
  }
}

DefectList defects_of(const Config& config) {
  std::vector<DefectFile> files;
  for (const Strings* names : {&config.known, &config.waive}) {
    for (const std::string& name : *names) {
      if (!fs::is_regular_file(name))
        throw UsageError(fmt::format("there is no file '{}' of known defects", name));
      files.push_back({name, read_file(name), names == &config.waive});
    }
  }
  const std::time_t now = std::time(nullptr);
  DefectList list = load_defects(files, fmt::format("{:%Y-%m-%d}", *std::localtime(&now)));
  for (const KnownDefect& defect : list.defects) {
    try {
      std::ranges::for_each(defect.drivers, driver_named);
    } catch (const UsageError& error) {
      list.notes.push_back(fmt::format("in the entry {} in {}: {}", defect.id, defect.file, error.what()));
    }
  }
  return list;
}

ReportContext report_context_of(const DefectList& list) {
  ReportContext context{
      {},
      stored_traits_of,
      trait_phrases(),
      {{"torch", "torch's Python"}, {"libtorch", "LibTorch"}, {"nccl", "bare NCCL"}},
      calls_behind,
      is_revised,
      {{"torch", "torch"}, {"paddle", "Paddle"}, {"libtorch", "LibTorch"}, {"nccl", "NCCL"}}};
  context.preconditions = preconditions();
  context.defect_behind = [defects = list.defects](const Result& result, const Cell& cell) {
    const KnownDefect* defect =
        explain_failure(defects, result, cell.with_traits(stored_traits_of(result.case_id)), cell.build);
    return defect != nullptr ? defect->id : "";
  };
  context.features_of = [](const std::string& id) { return features_used_by(stored_traits_of(id)); };
  for (const Suite& suite : suites()) context.roles[suite.name] = suite.roles();
  for (const KnownDefect& defect : list.defects) {
    context.defects[defect.id] = {
        defect.title,  defect.package.empty() ? defect.since.value_or(Release{}) : Release{},
        defect.waives, defect.when.size() == 1 ? to_string(defect.when[0]) : "",
        defect.reason, defect.link};
    context.defects[defect.id].is_shipped =
        std::ranges::count(shipped_defects(), defect.id, &KnownDefect::id) > 0;
    context.defects[defect.id].first_release = release_in_words(defect.package, defect.since);
    context.defects[defect.id].fixed_release = release_in_words(defect.package, defect.fixed);
    if (defect.sporadic)
      context.defects[defect.id].is_sporadic_in = [defect](const Build& build) {
        return defect.affects(build);
      };
  }
  return context;
}

void match_again(Run& run, const DefectList& list) {
  for (CellResults& entry : run.cells) {
    if (entry.cell.driver == kScan) continue;
    std::vector<Result> changed;
    for (const auto& [id, result] : entry.results) {
      if (result.status == Status::pass || result.status == Status::skipped) continue;
      // A stored result keeps the shipped defect that it was given. It may lack signs that the entry now asks
      // for.
      const bool kept = std::ranges::count(shipped_defects(), result.known, &KnownDefect::id) > 0;
      const KnownDefect* defect = explain_failure(
          list.defects, result, entry.cell.with_traits(stored_traits_of(id)), entry.cell.build);
      const std::string known = defect != nullptr ? defect->id : kept ? result.known : "";
      if (known != result.known) changed.emplace_back(result).known = known;
    }
    for (Result& result : changed) entry.results.put(std::move(result));
  }
}

void audit_entries(Run& run, const DefectList& list) {
  run.entry_notes = list.notes;
  for (const Build& build : run.builds()) {
    if (!build.gates || !build.problem.empty()) continue;
    Audit audit(list.defects, build);
    bool is_thinned = true;
    for (const CellResults& entry : run.cells) {
      if (entry.cell.build.label != build.label) continue;
      for (const auto& [id, result] : entry.results) {
        is_thinned = is_thinned && (result.searched || !is_left_to_nightly(id));
        // The search steers away from known defects.
        if ((result.status == Status::pass && !result.searched) || !result.known.empty())
          audit.count(result, entry.cell.with_traits(stored_traits_of(id)));
      }
    }
    for (std::string& note : audit.notes(build.label, is_thinned)) run.entry_notes.push_back(std::move(note));
  }
}

}  // namespace rankdiff
