// What became of one case in one cell.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "cases/model/own_case.h"
#include "cases/model/text.h"

namespace rankdiff {

enum class Status { pass, mismatch, error, crash, timeout, unsupported, skipped };

inline constexpr std::array<std::string_view, 7> kStatusNames = {"pass",    "mismatch",    "error",  "crash",
                                                                 "timeout", "unsupported", "skipped"};

constexpr std::string_view name_of(Status status) {
  return kStatusNames.at(static_cast<std::size_t>(status));
}
constexpr bool is_failure(Status status) { return status >= Status::mismatch && status <= Status::timeout; }
std::optional<Status> status_named(std::string_view name);

// In `Result::entered`, a line that a search has seen run is "FILE:+LINE".
inline constexpr std::string_view kLineMark = ":+";

struct Result {
  std::string case_id;
  std::string cell;
  Status status = Status::skipped;
  std::string digest;   // passes only: "SCHEME:HASH"
  std::string symptom;  // one line without ranks, sizes or addresses, shared by failures of one kind
  std::string detail;
  std::string known;  // the id of the known defect that explains a failure
  std::string flaky;  // what another attempt gave, if the attempts disagreed

  std::string origin;  // where the exception was raised or the rank died; for a hang, where each rank waits
  std::string model;   // the mistake that would give the first difference
  Strings signs;       // each thing that a mismatch has wrong, with every mistake that would give it
  std::string order;   // the order of a rounding reduction that gives these bits
  std::string choice;  // what became of an element for which the specification allows several results

  std::string place;  // the innermost line of the user's own code in the traceback
  Strings returned;   // for a case of the user's own, a line on each value

  bool absent = false;  // it is `unsupported` because the build lacks the API, and not because of a refusal
  // What an exception came from or could not find, if that is not the framework: "python", "numpy".
  std::string package;
  std::string judged;  // "bits", "bound" or "noise", for a case that is compared with a single process
  Strings dispatched;  // the operator overloads that the call comes down to: "aten.topk.default"
  std::string
      layout;  // passes only: "HASH/HASH", of the placements and of the strides that the digest covers
  // The framework's functions that no earlier case of the run had entered on this build, as "FILE:LINE". The
  // user's own cases are counted apart.
  Strings entered;

  // For a case of the user's own.
  std::vector<Sketch> sketches;  // one for each line of `returned`
  bool allows_noise = false;
  std::string source;              // a fingerprint of its code
  std::string logs;                // the folder of its ranks' output, within the run directory
  std::vector<LayerError> layers;  // of a parity case

  bool searched = false;  // the search drew it, and the tier does not have it

  bool operator==(const Result&) const = default;
};

}  // namespace rankdiff
