#include "harness/selftest/fuzz/targets.h"

#include <gtest/gtest.h>

#include "matrix/os/files.h"

namespace rankdiff {
namespace {

// Among the seeds are the inputs that once found a fault.
TEST(FuzzTargets, HoldOnTheirSeedsAndOnEachBeginningOfThem) {
  for (const auto& [name, target] : fuzz_targets()) {
    int seeds = 0;
    for (const fs::directory_entry& seed :
         fs::directory_iterator(fs::path(RANKDIFF_SOURCE_DIR "/harness/selftest/fuzz/seeds") / name)) {
      const std::string bytes = read_file(seed.path());
      EXPECT_NO_THROW(target(bytes)) << seed.path();
      for (std::size_t size = 0; size < bytes.size(); size += 1 + bytes.size() / 100)
        EXPECT_NO_THROW(target(bytes.substr(0, size))) << seed.path() << " cut at " << size;
      ++seeds;
    }
    EXPECT_GT(seeds, 0) << name;
  }
}

}  // namespace
}  // namespace rankdiff
