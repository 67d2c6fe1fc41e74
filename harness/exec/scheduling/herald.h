// Tells of a regression on stderr when it is found, long before the verdict.
#pragma once

#include <set>

#include "cases/known/defects.h"
#include "reports/store/run.h"

namespace rankdiff {

class Herald {
 public:
  Herald(const Run& run, const std::vector<KnownDefect>& defects);

  // Whether a build that decides has failed for good, in a way that it has not been given before.
  [[nodiscard]] bool is_news(const Cell& cell, const Result& result) const;

  // The line to print, if that is so and the case has passed on this earlier build. Else it is empty.
  std::string line_for(const Cell& cell, const Result& result, const Cell& earlier, const Result& before);

  // The same, with the run's latest earlier build on which the case has passed.
  std::string line_for(const Cell& cell, const Result& result);

 private:
  const Run& run_;
  const std::vector<KnownDefect>& defects_;
  Strings deciding_;
  std::set<std::string> told_;
};

}  // namespace rankdiff
