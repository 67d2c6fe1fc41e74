// What a report needs to know of cases and known defects, and cannot read from a run.
#pragma once

#include <functional>
#include <map>

#include "cases/model/case_id.h"
#include "cases/model/cell.h"
#include "cases/model/condition.h"
#include "cases/model/version.h"

namespace rankdiff {

struct DefectSummary {
  std::string title;
  Release since{};
  bool waived = false;
  std::string condition;
  std::string reason;
  std::string link;
  // Set for a sporadic defect: whether a build has it. There, a case passes or fails by chance.
  std::function<bool(const Build&)> is_sporadic_in;
  bool is_shipped = true;  // if not, the user wrote it
};

// A driver whose API is built on that of the next.
struct Layer {
  std::string driver;
  std::string name;
};

struct ReportContext {
  std::map<std::string, DefectSummary> defects;  // by id
  // With defaults and derived traits. If it is not set, a case has only the settings that its id spells out.
  std::function<Traits(const std::string& case_id)> traits_of;
  std::map<std::string, std::string> phrases;  // for clauses on derived traits
  std::vector<Layer> layers;                   // from the top
  std::function<Strings(const CaseId&)> calls_behind;
  // Whether a revision of its suite's rules after the first of these, up to the second, could have changed a
  // case's status.
  std::function<bool(const std::string& case_id, int, int, bool passed_before)> is_revised;
  std::map<std::string, std::string> frameworks;  // by driver, as people write the name
};

}  // namespace rankdiff
