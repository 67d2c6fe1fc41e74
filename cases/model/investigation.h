// What further trials on the real build showed about one result.
#pragma once

#include "cases/model/result.h"

namespace rankdiff {

// The values of `repeatability`.
inline constexpr const char* kAlways = "always";  // it failed in every fresh group
inline constexpr const char* kFlaky = "flaky";
inline constexpr const char* kAfter = "after";  // it passes alone, and fails after another case

struct Investigation {
  std::string cell;  // with `case_id`, the result that it began with
  std::string case_id;
  Result minimal;
  std::string repeatability;  // empty if there was no time to tell
  std::string after;          // the earlier case that it takes
  Strings passing;            // the minimal case's simpler neighbours that pass
};

}  // namespace rankdiff
