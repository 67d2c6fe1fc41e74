// The generated cases that `smoke` leaves to `nightly`, since they cost much and detect nothing of their own.
#pragma once

#include <string_view>

namespace rankdiff {

// Whether left_to_nightly.txt has the id. So a case that has never been measured is part of `smoke`.
bool is_left_to_nightly(std::string_view case_id);

}  // namespace rankdiff
