// The digest of a pass covers what was the framework's choice as well as what was contract.
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

struct DigestedValue {
  int rank = 0;
  const std::string* name = nullptr;
  const Value* value = nullptr;
};

// The values that a check names, by rank and then by name. They point into `replies`.
std::vector<DigestedValue> digested_values(const Plan& plan, const std::vector<Reply>& replies);

// Without those that say nothing, because there is no second element to reach.
Shape telling_strides(const Shape& shape, Shape strides);

// Of every value that a check names: bytes with NaNs made canonical, types, shapes, strides and placements.
std::string digest_of(const Plan& plan, const std::vector<Reply>& replies);

// For `Result::layout`. With it, two stored results tell what kind of thing has changed.
std::string layout_of(const Plan& plan, const std::vector<Reply>& replies);

std::string digest_of_refusal();

// What tells later which of a case's values has changed.
std::string short_digest_of(const Value& value);

}  // namespace rankdiff
