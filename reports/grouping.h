// Puts the results that share a cause into one finding.
#pragma once

#include <map>
#include <vector>

#include "cases/model/finding.h"
#include "cases/model/result.h"

namespace rankdiff {

struct Change {
  FindingKind kind = FindingKind::failure;
  const Result* result = nullptr;
  const Result* evidence = nullptr;  // the result that shows the cause: for a fix, the earlier one
  bool inherited = false;
};

// The title of each known defect, by its id.
using KnownTitles = std::map<std::string, std::string>;

// The largest findings come first.
std::vector<Finding> group_changes(const std::vector<Change>& changes, const KnownTitles& titles);

}  // namespace rankdiff
