// How far the values of one of the user's own cases have moved between two passes (rule U3).
#pragma once

#include "cases/model/result.h"

namespace rankdiff {

// From the least to the most telling.
enum class Moved { noise, large, form, not_finite };

struct Movement {
  Moved worst = Moved::large;
  std::string example;  // the value that moved most, as it was and as it is
  std::string extent;   // how many values moved, and how far; empty if one of the passes has no sketches
};

// The digests of the two must differ.
Movement movement_between(const Result& before, const Result& after);

bool was_edited(const Result& before, const Result& after);

// Whether the later pass breaks the promise that the case keeps its values.
bool has_moved_too_far(const Result& before, const Result& after);

}  // namespace rankdiff
