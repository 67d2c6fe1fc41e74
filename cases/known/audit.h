// Holds the known defects against one build's results, to find entries that are stale or too broad.
#pragma once

#include "cases/known/defects.h"

namespace rankdiff {

class Audit {
 public:
  Audit(const std::vector<KnownDefect>& defects, const Build& build);

  // `traits` include the cell's backend.
  void count(const Result& result, const Traits& traits);

  // One line an entry. `build` is the label to name. Smoke keeps few cases of each known failure, so if the
  // run `is_thinned`, their share says nothing of a shipped entry.
  [[nodiscard]] Strings notes(const std::string& build, bool is_thinned = false) const;

 private:
  struct Tally {
    const KnownDefect* defect = nullptr;
    std::size_t explained = 0;
    std::size_t passed = 0;  // of the cases that its condition covers
  };

  const std::vector<KnownDefect>& defects_;
  Build build_;
  std::vector<Tally> tallies_;
};

}  // namespace rankdiff
