// How users speak of what cases test, for the reports.
#pragma once

#include <map>

#include "cases/model/case_id.h"

namespace rankdiff {

// The names by which source code calls what a case tests.
Strings calls_behind(const CaseId& id);

// Clauses on derived traits, in words: "uneven=1" is "a shard is uneven".
std::map<std::string, std::string> trait_phrases();

// The clauses without which little can go wrong.
Strings preconditions();

}  // namespace rankdiff
