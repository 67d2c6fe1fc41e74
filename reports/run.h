// A run in memory: its cells, their results, and what was found.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "cases/model/cell.h"
#include "cases/model/finding.h"
#include "cases/model/result.h"

namespace rankdiff {

using Counts = std::array<std::size_t, kStatusNames.size()>;

struct CellResults {
  Cell cell;
  std::map<std::string, Result> results;  // by case id

  [[nodiscard]] Counts counts() const;
};

struct Run {
  std::string program_version;
  int specification = 0;  // its revision
  std::string request;    // a fingerprint of the cases and preloads asked for
  bool complete = false;
  std::vector<CellResults> cells;  // those of one build stand together
  std::vector<Finding> findings;
  Strings not_run;  // requested work that was left undone, one reason a line
  Strings caveats;  // where a comparison says less than it seems to

  [[nodiscard]] std::vector<Build> builds() const;
};

}  // namespace rankdiff
