#include "harness/exec/scheduling/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "cases/model/text.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

using std::chrono::steady_clock;

constexpr const char* kClearLine = "\r\x1b[K";

double seconds_since(steady_clock::time_point start) {
  return std::chrono::duration<double>(steady_clock::now() - start).count();
}

bool is_terminal() { return ::isatty(STDERR_FILENO) == 1 && variable("TERM") != "dumb"; }

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::size_t total)
    : on_terminal_(is_terminal()),
      total_(total),
      start_(steady_clock::now()),
      counted_(start_),
      shown_(start_) {}

Progress::~Progress() {
  if (on_terminal_) static_cast<void>(std::fputs(kClearLine, stderr));
}

void Progress::count(const Result& result) {
  Tally& cell = cells_[result.cell];
  cell.seconds += seconds_since(std::exchange(counted_, steady_clock::now()));
  ++done_;
  ++cell.done;
  if (is_failure(result.status)) {
    ++failed_;
    ++cell.failed;
  }
  if (seconds_since(shown_) < (!on_terminal_ ? 30 : cell.done > 1 ? 0.1 : 0)) return;
  shown_ = steady_clock::now();
  show(result.cell);
}

void Progress::tell(const std::string& line) const {
  if (!line.empty()) fmt::print(stderr, "{}{}\n", on_terminal_ ? kClearLine : "", line);
}

void Progress::finish_cell(const std::string& cell) {
  const auto& [done, failed, seconds] = cells_[cell];
  tell(fmt::format("{}: {}, {} failed, {:.1f} s", cell, counted(done, "case"), failed, seconds));
  shown_ = steady_clock::now();
}

void Progress::show(const std::string& cell) const {
  const std::string state =
      fmt::format("{}/{}  {} failed  {:.0f} s  {}", done_, total_, failed_, seconds_since(start_), cell);
  if (!on_terminal_) return fmt::print(stderr, "progress {}\n", state);
  constexpr std::size_t kBarWidth = 24;
  const std::string line = fmt::format(
      "[{:<{}}] {}", std::string(kBarWidth * done_ / std::max(total_, done_), '='), kBarWidth, state);
  fmt::print(stderr, "{}{}", kClearLine, line.substr(0, terminal_width() - 1));
}

}  // namespace rankdiff
