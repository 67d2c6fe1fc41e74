#include "harness/exec/ranks/lease.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

namespace rankdiff {
namespace {

// A forked child has the parent's lease, and so first gives up its copy.
[[noreturn]] void exit_with_whether_free(const std::string& name, Lease& inherited) {
  inherited.reset();
  std::_Exit(try_lease(name) ? 0 : 1);
}

TEST(Lease, KeepsOtherProcessesOutUntilItsLastCopyGoes) {
  const std::string name = "test " + std::to_string(::getpid());
  Lease lease = try_lease(name);
  ASSERT_TRUE(lease);
  EXPECT_EQ(try_lease(name), lease);
  EXPECT_EXIT(exit_with_whether_free(name, lease), testing::ExitedWithCode(1), "");
  lease.reset();
  EXPECT_EXIT(exit_with_whether_free(name, lease), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace rankdiff
