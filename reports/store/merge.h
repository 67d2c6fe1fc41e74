// Puts the parts of a run together.
#pragma once

#include <filesystem>

#include "reports/store/run.h"

namespace rankdiff {

// Whether two cells have the same id, and the same versions behind it. One whose build was unusable fits any.
bool is_same_cell(const Cell& one, const Cell& other);

// Adds the part's results and investigations to the run, in the cells that both have. A skip replaces
// nothing. Its findings are added too, and stay only until the next analysis.
void absorb(Run& run, const Run& part);

// The run that these shards add up to, not yet analysed. It keeps the first one's `shard`, for its preloads.
// Throws UsageError if they do not belong together.
Run merge_shards(const std::vector<std::filesystem::path>& folders);

}  // namespace rankdiff
