#include "cases/known/audit.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankdiff {
namespace {

// Some cases pass inside most conditions: one rank, an empty tensor, values that happen to agree. So a few
// passes show nothing, least of all about a shipped entry, which the user cannot edit.
constexpr std::size_t kTellingPasses = 20;
constexpr std::size_t kTellingPassesIfSparse = 500;
constexpr std::size_t kMostPassesAFailure = 4;

}  // namespace

Audit::Audit(const std::vector<KnownDefect>& defects, const Build& build) : defects_(defects), build_(build) {
  for (const KnownDefect& defect : defects) {
    if (defect.affects(build) && std::ranges::count(defect.statuses, Status::pass) == 0)
      tallies_.push_back({&defect});
  }
}

void Audit::count(const Result& result, const Traits& traits) {
  std::vector<const KnownDefect*> behind;
  if (!result.known.empty()) behind = defects_behind(defects_, result, traits, build_);
  for (Tally& tally : tallies_) {
    if (result.known == tally.defect->id || std::ranges::count(behind, tally.defect) > 0) ++tally.explained;
    if (result.status == Status::pass && tally.defect->covers(traits)) ++tally.passed;
  }
}

Strings Audit::notes(const std::string& build, bool is_thinned) const {
  Strings notes;
  for (const auto& [defect, explained, passed] : tallies_) {
    const bool shipped = defect->file.empty();
    const std::string name = shipped ? "the shipped entry " + defect->id
                                     : fmt::format("the entry {} in {}", defect->id, defect->file);
    const std::size_t telling = defect->sparse ? kTellingPassesIfSparse : shipped ? kTellingPasses : 1;
    if (passed < telling) continue;
    if (explained == 0) {
      notes.push_back(fmt::format("{} is stale on {}: it explains no failure, and covers {}", name, build,
                                  counted(passed, "passing case")));
    } else if (passed > kMostPassesAFailure * explained && !defect->sparse && !(shipped && is_thinned)) {
      notes.push_back(fmt::format("{} is over-broad on {}: it explains {}, and covers {}", name, build,
                                  counted(explained, "failure"), counted(passed, "passing case")));
    }
  }
  return notes;
}

}  // namespace rankdiff
