#include "harness/exec/scheduling/execution.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

TEST(Jobs, GroupsRunSideBySideUnlessTheySpanSeveralGpus) {
  const auto jobs_in = [](const char* backend, int world, const char* sharing) {
    Cell cell;
    cell.backend = backend;
    cell.world = world;
    cell.sharing = sharing;
    return Jobs{.on_cpus = 8, .on_one_gpu = 3}.in(cell);
  };
  EXPECT_EQ(jobs_in("gloo", 4, ""), 8);
  EXPECT_EQ(jobs_in("nccl", 1, ""), 3);
  EXPECT_EQ(jobs_in("nccl", 2, "hostid"), 3);
  EXPECT_EQ(jobs_in("nccl", 2, ""), 1);
}

}  // namespace
}  // namespace rankdiff
