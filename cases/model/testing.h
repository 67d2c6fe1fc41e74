#pragma once

#include <string>

#include "cases/model/error.h"

namespace rankdiff {

// The message of the UsageError that the action throws, for tests.
template <typename Action>
std::string complaint_of(const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  return "(no complaint)";
}

}  // namespace rankdiff
