// What a report needs to know of cases and known defects, and cannot read from a run.
#pragma once

#include <functional>
#include <map>

#include "cases/model/cell.h"
#include "cases/model/condition.h"
#include "cases/model/key_roles.h"
#include "cases/model/result.h"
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
  bool is_shipped = true;     // if not, the user wrote it
  std::string first_release;  // as its entry gives them, if it does
  std::string fixed_release;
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
  std::map<std::string, KeyRoles> roles;          // by suite
  Strings preconditions;                          // clauses without which little can go wrong
  // The id of the entry that explains the result, or empty.
  std::function<std::string(const Result&, const Cell&)> defect_behind;
  // What a team would say that it uses, if it ran this case: "FSDP2", "TP".
  std::function<Strings(const std::string& case_id)> features_of;

  // A stored run may come from a later release, with suites that this one lacks. All their keys count as
  // options.
  [[nodiscard]] const KeyRoles& roles_of(std::string_view case_id) const {
    static const KeyRoles none;
    const auto found = roles.find(suite_of(case_id));
    return found == roles.end() ? none : found->second;
  }
  [[nodiscard]] std::string subject_of(std::string_view case_id) const {
    return roles_of(case_id).subject_of(parse_case_id(case_id));
  }
  [[nodiscard]] CaseSize size_of(std::string_view case_id) const {
    return roles_of(case_id).size_of(parse_case_id(case_id));
  }
};

}  // namespace rankdiff
