// Puts the results that share a cause into one finding.
#pragma once

#include <map>
#include <vector>

#include "cases/model/finding.h"
#include "cases/model/result.h"
#include "cases/model/version.h"

namespace rankdiff {

struct Change {
  FindingKind kind = FindingKind::failure;
  const Result* result = nullptr;
  const Result* evidence = nullptr;  // the result that shows the cause: for a fix, the earlier one
  bool inherited = false;
};

// What a report needs of a known defect.
struct DefectSummary {
  std::string title;
  Release since{};
};
using DefectIndex = std::map<std::string, DefectSummary>;  // by id

// The largest findings come first.
std::vector<Finding> group_changes(const std::vector<Change>& changes, const DefectIndex& defects);

}  // namespace rankdiff
