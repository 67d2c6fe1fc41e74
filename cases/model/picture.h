// Expected against actual values, small enough to store with a finding and to take in at a glance.
#pragma once

#include "cases/model/text.h"

namespace rankdiff {

// A window on a tensor. Its columns run along the last dimension, and its rows along the others.
struct Excerpt {
  std::string dtype;
  std::vector<std::int64_t> shape;  // of the whole tensor
  Strings rows;                     // the index of each
  std::int64_t first_column = 0;
  Strings values;  // row by row
};

struct Panel {
  std::string title;  // "output on rank 1"
  Excerpt expected;
  Excerpt actual;
  std::size_t differing = 0;       // in the whole tensor; 0 if its type or its shape is wrong
  std::vector<std::size_t> marks;  // the positions of those among `values`
};

using Picture = std::vector<Panel>;

}  // namespace rankdiff
