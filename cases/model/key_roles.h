// What the keys of a suite stand for. Shrinking and grouping go by these roles, and know no key by its name.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <tuple>

#include "cases/model/case_id.h"

namespace rankdiff {

enum class Role {
  option,        // a choice in the program, which a failure may or may not need
  subject,       // the function under test; shrinking keeps it, and a finding is named after it
  ranks,         // a number of ranks or a mesh; the world size is the product of all such keys
  shape,         // the extents of the tensor
  size,          // how many there are of something, such as steps or layers; the fewer the simpler
  operand,       // what the call goes from or to; every case has one, so having one explains no failure
  element_type,  // the tensor's dtype
  values,        // the kind of input values
  sample,        // which inputs of that kind are drawn
  single_input,  // a number that stands in for all inputs
};

// Orders canonical ids from simple to elaborate: by settings, then ranks, then elements.
using CaseSize = std::tuple<std::size_t, double, double, std::size_t, std::string>;

// The roles of one suite's keys. A key that is not listed is an option.
struct KeyRoles {
  std::map<std::string, Role, std::less<>> roles;

  [[nodiscard]] Role of(std::string_view key) const;
  // The first key in this role, or an empty name.
  [[nodiscard]] std::string key_for(Role role) const;

  [[nodiscard]] CaseId without(CaseId id, std::initializer_list<Role> dropped) const;
  // The function under test, where the suite has several, and else the suite.
  [[nodiscard]] std::string subject_of(const CaseId& id) const;
  // The number of ranks, if the id gives it.
  [[nodiscard]] std::optional<double> world_of(const CaseId& id) const;
  [[nodiscard]] CaseSize size_of(const CaseId& id) const;
};

}  // namespace rankdiff
