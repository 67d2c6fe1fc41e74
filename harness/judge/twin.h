// Holds what the ranks returned against what one process returned for the same program (rules X1 to X3).
#pragma once

#include "harness/judge/compare.h"

namespace rankdiff {

// The plan's TwinCheck, or null.
const TwinCheck* twin_check_of(const Plan& plan);

// "in step 1, the gradient of up.weight" for "/step 1/gradient/up.weight".
std::string twin_name_in_words(const std::string& name);

// The plan, with the twin's values as its expectation. Throws RunError if the twin gave none.
Plan with_twin(Plan plan, const Reply& twin);

// What is wrong at the first time and in the first kind of tensor where anything is. The rest follows from
// it.
std::vector<Problem> check_against_twin(const Check& check, const std::vector<Reply>& replies,
                                        std::vector<Compared>* log = nullptr);

// The same after an exception, as far as every rank had come.
std::vector<Problem> check_early_against_twin(const Check& check, const std::vector<Reply>& replies);

}  // namespace rankdiff
