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
  bool is_shard = false;  // --shard was given, if only as 1/1
  fs::path
      accepted;  // for a night that the history picks a baseline for, where it keeps what it has accepted
  Strings arguments;                                // as typed, without the program
  std::optional<std::pair<std::string, int>> only;  // the backend and world size of a Slurm task
};

Request request_of(const Invocation& invocation);

void tell(const std::string& message);  // one line on stderr

}  // namespace rankdiff
