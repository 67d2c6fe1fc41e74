// From findings to an exit code.
#pragma once

#include "cases/model/error.h"
#include "reports/store/run.h"

namespace rankdiff {

// Whether the finding alone makes the run fail.
bool blocks(const Run& run, const Finding& finding, const Policy& policy);

ExitCode exit_code_of(const Run& run, const Policy& policy);

// The exit code in words.
struct RunVerdict {
  std::string name;           // "ok", "fail" or "incomplete"
  std::string reason;         // "2 regressions in 2.13.0"
  bool only_scanned = false;  // it is "ok", but only source was scanned, which says nothing of any result
};

// A run that was killed before it could note what it left undone is incomplete too.
RunVerdict verdict_of(const Run& run, const Policy& policy);

}  // namespace rankdiff
