// What the command line and the config file asked for.
#pragma once

#include "cases/generate/selection.h"
#include "matrix/config/config.h"
#include "reports/store/verdict.h"

namespace rankdiff {

struct Invocation {
  Config config;
  Share share;
  bool resume = false;
  std::optional<int> skip_code;
  bool follows_baseline = false;                    // the baseline is an earlier night of the same builds
  bool is_shard = false;                            // --shard was given, if only as 1/1
  Strings arguments;                                // as typed, without the program
  std::optional<std::pair<std::string, int>> only;  // the backend and world size of a Slurm task
};

Request request_of(const Invocation& invocation);

void tell(const std::string& message);  // one line on stderr

}  // namespace rankdiff
