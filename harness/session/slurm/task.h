// A Slurm task is the user's own command line once more, narrowed by a file that its environment names.
#pragma once

#include "cases/generate/selection.h"
#include "matrix/os/files.h"

namespace rankdiff {

inline constexpr const char* kTaskVariable = "RANKDIFF_TASK";

// One shard of the cells with one backend and world size. It has every build, so that results which are
// compared come from the same node.
struct Task {
  std::string backend;
  int world = 1;
  Share share;
  std::string baseline;
  Strings locations;  // of the builds, which are installed by then
  fs::path folder;    // its run directory

  [[nodiscard]] fs::path file() const { return folder.string() + ".task"; }
  [[nodiscard]] fs::path log() const { return folder.string() + ".log"; }
};

// Both throw RunError.
void write_task(const Task& task);
Task read_task(const fs::path& file);

}  // namespace rankdiff
