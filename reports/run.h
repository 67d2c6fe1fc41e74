// A run in memory: its cells, their results, and what was found.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "cases/model/cell.h"
#include "cases/model/finding.h"
#include "cases/model/investigation.h"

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

  std::vector<Investigation> investigations;
  bool named = false;   // whether the user picked the cases, by selector or by id
  Strings entry_notes;  // on known defects that are stale, over-broad or expired

  [[nodiscard]] std::vector<Build> builds() const;

  // Null if there is none.
  [[nodiscard]] const CellResults* cell(const std::string& id) const;
};

}  // namespace rankdiff
