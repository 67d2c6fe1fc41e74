// Every result of a run as JSON, in some 20 bytes each. scripts/table.js reads it.
//
//   parts      the pieces of case ids between their slashes
//   outcomes   each distinct result that is not a plain pass: status, symptom, absent, known, flaky, detail,
//              bits
//   scheme     of the digests
//   sheets     one for each world size:
//     ids        for each case: how many parts it shares with the one before, how many follow, and those
//     columns    one for each cell: its position in the run, and a code for each case, which is
//                0 for no result, -N for the Nth outcome, and above 0 a hash of a pass's digest
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

std::string result_table(const Run& run);

}  // namespace rankdiff
