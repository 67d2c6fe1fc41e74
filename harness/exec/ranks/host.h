// A machine on which ranks run: this one, or another of a Slurm allocation.
#pragma once

#include <vector>

#include "cases/model/error.h"
#include "harness/drivers/frame.h"
#include "matrix/os/files.h"

namespace rankdiff {

// The driver's process has ended, or does not answer.
struct ServerGone : RunError {
  using RunError::RunError;
};

struct Forked {
  int pid = 0;
  Descriptor channel;
};

struct Ending {
  int status = 0;  // as waitpid gives it
  std::string last_output;
};

// Threads may share one. Every call throws RunError once its fork server has died.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  // What the driver said of the build.
  [[nodiscard]] virtual const Frame& hello() const = 0;

  virtual Forked fork_rank(const Frame& request) = 0;

  // Drops the output of each of these ranks that has written more than this.
  virtual void limit_output(const std::vector<int>& pids, std::size_t most_bytes) = 0;

  // Whether one of them is running, or waiting for a core or a disk.
  virtual bool is_any_busy(const std::vector<int>& pids) = 0;

  // Kills the ranks that still run. First the `silent` ones print their stacks, and with `abort` all give
  // up their communicators.
  virtual std::vector<Ending> end(const std::vector<int>& pids, const std::vector<int>& silent,
                                  bool abort) = 0;
};

inline constexpr double kImportSeconds = 600;  // a cold network file system can be this slow
inline constexpr double kAbortSeconds = 5;     // a rank that waits for a GPU spins, and so always looks busy

// More than a rank prints unless it floods.
inline constexpr std::size_t kMostOutputBytes = std::size_t{1} << 24;
// Of its last output, what a log keeps and what a result shows.
inline constexpr std::size_t kKeptOutputBytes = std::size_t{1} << 20;
inline constexpr std::size_t kShownOutputBytes = 6000;

}  // namespace rankdiff
