#include "harness/triage/suspect_ranking.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankdiff {
namespace {

struct RankedSuspect {
  bool runs_no_change = true;
  std::size_t sharing = 0;  // the neighbours that run its most telling line, or else that enter it
  std::ptrdiff_t earliness = 0;
  int line = 0;
  std::size_t entering = 0;  // the neighbours that enter it
  const SourceChange* function = nullptr;

  [[nodiscard]] auto order() const { return std::tuple(runs_no_change, sharing, earliness); }
};

std::string evidence_of(const RankedSuspect& suspect, std::size_t neighbours) {
  if (suspect.runs_no_change) return "the case enters it, but runs none of its changed lines";
  if (neighbours == 0) return fmt::format("the case runs its changed line {}", suspect.line);
  if (suspect.entering == 0) return "no passing neighbour enters it";
  if (suspect.sharing == 0) return fmt::format("no passing neighbour runs its changed line {}", suspect.line);
  return fmt::format("its changed line {} also runs in {} of {}", suspect.line, suspect.sharing,
                     counted(neighbours, "passing neighbour"));
}

}  // namespace

LineTrace::LineTrace(const std::string& text) {
  for (const std::string& event : split(text, '\n')) moments_.emplace(event, moments_.size());
}

std::optional<std::size_t> LineTrace::moment_of(const char* event, const std::string& file, int line) const {
  const auto found = moments_.find(fmt::format("{} {}:{}", event, file, line));
  return found == moments_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> LineTrace::entry_into(const SourceChange& function) const {
  return moment_of("call", function.file, function.line);
}

std::optional<std::size_t> LineTrace::run_of(const std::string& file, int line) const {
  return moment_of("line", file, line);
}

std::vector<Suspect> rank_suspects(const std::vector<SourceChange>& changes, const LineTrace& failing,
                                   const std::vector<LineTrace>& passing) {
  const auto neighbours_with = [&](const auto& test) -> std::size_t {
    return std::ranges::count_if(passing, test);
  };
  std::vector<RankedSuspect> ranked;
  for (const SourceChange& function : changes) {
    const std::optional<std::size_t> entry = failing.entry_into(function);
    if (!entry) continue;
    const std::size_t entering =
        neighbours_with([&](const LineTrace& trace) { return trace.entry_into(function).has_value(); });
    RankedSuspect best{true, entering, -static_cast<std::ptrdiff_t>(*entry), 0, entering, &function};
    for (const int line : function.changed_lines) {
      const std::optional<std::size_t> moment = failing.run_of(function.file, line);
      if (!moment) continue;
      const std::size_t sharing = neighbours_with(
          [&](const LineTrace& trace) { return trace.run_of(function.file, line).has_value(); });
      const RankedSuspect other{false, sharing,  -static_cast<std::ptrdiff_t>(*moment),
                                line,  entering, &function};
      if (other.order() < best.order()) best = other;
    }
    ranked.push_back(best);
  }
  std::ranges::stable_sort(ranked, {}, &RankedSuspect::order);
  std::vector<Suspect> suspects;
  for (const RankedSuspect& one : ranked) {
    const SourceChange& function = *one.function;
    suspects.push_back(
        {function.file, function.name, function.line, evidence_of(one, passing.size()), function.diff});
  }
  return suspects;
}

}  // namespace rankdiff
