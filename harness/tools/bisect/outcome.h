// What a bisection says in the end.
#pragma once

#include "cases/model/error.h"
#include "cases/model/text.h"
#include "harness/tools/bisect/search.h"

namespace rankdiff {

// `names` are those of all the builds, oldest first.
std::string outcome_in_words(const Boundaries& found, const Strings& names);

// A search that finds no bad build passes only if it could test the newest.
ExitCode exit_code_of(const Boundaries& found, std::size_t builds);

}  // namespace rankdiff
