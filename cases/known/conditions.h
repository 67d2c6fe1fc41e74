// Conditions as people type them. A misspelt one would never hold, and its entry would quietly match nothing.
#pragma once

#include "cases/model/condition.h"

namespace rankdiff {

// With values as ids spell them: "bfloat16" becomes "bf16". Throws UsageError for a key that no case has.
Condition checked_condition(const std::string& text);

// Each "key=value" in it that no id can have.
Strings impossible_settings(const Condition& condition);

}  // namespace rankdiff
