// The mistakes that would turn the twin's tensor into the one that the ranks have.
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

// Null if the twin has no such tensor.
const Tensor* twin_value(const TwinCheck& check, const std::string& name);

std::vector<double> numbers_in(const Tensor& tensor);

// Those that predict the values come first. The names of mere bounds begin with "elements".
Strings twin_diagnoses(const TwinCheck& check, const std::string& name, const Tensor& actual, double scale);

}  // namespace rankdiff
