// The two ways in which a command gives up. Each message is one line: the input, the cause, the way out.
#pragma once

#include <stdexcept>

namespace rankdiff {

enum class ExitCode { ok = 0, failures = 1, usage = 2, not_run = 3 };

// Bad arguments or config, or an empty selection.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Work that was asked for and could not be done.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace rankdiff
