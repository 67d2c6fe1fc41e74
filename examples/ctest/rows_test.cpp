// A data loader must give each rank the rows that DTensor's Shard(0) gives it.
#include <rankdiff/reference/placement.h>

#include <algorithm>
#include <cstdio>

// The code under test.
std::vector<std::int64_t> rows_to_load(std::int64_t rows, int rank, int world) {
  const std::int64_t each = (rows + world - 1) / world;
  std::vector<std::int64_t> mine;
  for (std::int64_t row = rank * each; row < std::min(rows, (rank + 1) * each); ++row) mine.push_back(row);
  return mine;
}

int main() {
  for (int world = 1; world <= 8; ++world) {
    const rankdiff::Mesh mesh = rankdiff::ascending_mesh({world});
    for (int rows = 0; rows <= 20; ++rows) {
      for (int rank = 0; rank < world; ++rank) {
        if (rows_to_load(rows, rank, world) ==
            rankdiff::region_of({rows}, mesh, {rankdiff::Shard{}}, rank)[0])
          continue;
        std::printf("rank %d of %d loads the wrong ones of %d rows\n", rank, world, rows);
        return 1;
      }
    }
  }
}
