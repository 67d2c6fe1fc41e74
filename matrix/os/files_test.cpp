#include "matrix/os/files.h"

#include <gtest/gtest.h>

#include <csignal>
#include <thread>

namespace rankdiff {
namespace {

void fill_a_folder_and_die(const fs::path& parent) {
  const TemporaryFolder folder(parent);
  write_file(folder.path() / "file", "text");
  std::raise(SIGKILL);
}

TEST(TemporaryFolder, GoesAlthoughItsProcessIsKilled) {
  const TemporaryFolder outer;
  const fs::path parent = outer.path() / "a $(b) c";
  fs::create_directory(parent);
  EXPECT_EXIT(fill_a_folder_and_die(parent), testing::KilledBySignal(SIGKILL), "");
  for (int tries = 0; tries < 3000 && !fs::is_empty(parent); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT_TRUE(fs::is_empty(parent));
}

}  // namespace
}  // namespace rankdiff
