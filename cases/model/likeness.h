// Whether two failures may have one cause, going by their look.
#pragma once

#include "cases/model/result.h"

namespace rankdiff {

// Equal for results that one cause may well give: "mismatch: wrong", "error: KeyError: N".
std::string family_of(const Result& result);

// Many mistakes happen to give values that occur elsewhere, zeros, or a neighbouring number. Other models
// tell.
bool has_telling_model(const Result& result);

// Whether a telling model explains the one, while the other is wrong in another way, such as in its
// placements.
bool is_another_mistake(const Result& explained, const Result& other);

}  // namespace rankdiff
