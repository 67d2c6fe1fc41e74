// Whether two failures may have one cause, going by their look.
#pragma once

#include "cases/model/result.h"

namespace rankdiff {

// Equal for results that one cause may well give: "mismatch: wrong", "error: KeyError: N".
std::string family_of(const Result& result);

// Whether the mistake that fits a wrong result points to one cause. Misplaced or zeroed elements do not,
// since many mistakes give them.
bool has_specific_model(const Result& result);

// Whether a specific model explains the one, while the other is wrong in another way, such as in its
// placements.
bool is_another_mistake(const Result& explained, const Result& other);

}  // namespace rankdiff
