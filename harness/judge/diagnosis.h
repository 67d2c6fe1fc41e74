// Diagnoses: simple mistakes that would give exactly the bits that a rank returned.
#pragma once

#include "cases/core/plan.h"
#include "cases/model/text.h"

namespace rankdiff {

// A tensor with wrong values or a wrong shape.
struct Discrepancy {
  Tensor actual;
  Expected expected;
  std::optional<View> view;  // where `actual` lies, if one rank holds it
};

// Every diagnosis that explains it, the most telling first. `name` is the check's.
Strings diagnoses_of(const Discrepancy& discrepancy, const Plan& plan, const std::string& name);

// The same for a value that is not a tensor, such as a list of names.
Strings diagnoses_of(std::string actual, std::string expected);

// "outputs" for "outputs[1]".
inline std::string stem_of(const std::string& name) { return name.substr(0, name.find('[')); }

}  // namespace rankdiff
