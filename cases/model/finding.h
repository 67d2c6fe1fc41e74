// A finding is a group of results with one cause.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "cases/model/own_case.h"
#include "cases/model/picture.h"
#include "cases/model/text.h"

namespace rankdiff {

// In the order in which reports show them.
enum class FindingKind { regression, failure, flaky, drift, fixed };

inline constexpr std::array<std::string_view, 5> kFindingKindNames = {"regression", "failure", "flaky",
                                                                      "drift", "fixed"};

constexpr std::string_view name_of(FindingKind kind) {
  return kFindingKindNames.at(static_cast<std::size_t>(kind));
}

// The most harmful first: a wrong result that raises no error can spoil a training run unnoticed.
enum class Severity { silent, hang, crash, exception };

inline constexpr std::array<std::string_view, 4> kSeverityNames = {"silent", "hang", "crash", "exception"};

constexpr std::string_view name_of(Severity severity) {
  return kSeverityNames.at(static_cast<std::size_t>(severity));
}

// By the name of a status. A pass is in a finding only if its bits have changed, which raises no error.
constexpr Severity severity_of(std::string_view status) {
  if (status == "mismatch" || status == "pass") return Severity::silent;
  if (status == "timeout") return Severity::hang;
  return status == "crash" ? Severity::crash : Severity::exception;
}

// A function of the framework that differs from the trusted build's, and that a failing case enters.
struct Suspect {
  std::string file;  // "torch/distributed/distributed_c10d.py"
  std::string name;  // "FSDPState._post_forward"
  int line = 1;
  std::string evidence;  // why it has its place in the list
  std::string diff;
};

// One way in which a tensor differs between two builds that are both right.
struct Difference {
  std::string tensor;  // "output on rank 1"
  std::string what;    // "placements", "strides", "bits", "type", "shape" or "value"
  std::string before;
  std::string after;
  std::string size;  // for bits: how many elements differ, and by how much
};

// What can be pasted to act on a finding. Each is empty where there is no such step.
struct NextSteps {
  std::string rerun;   // a shell command
  std::string bisect;  // a shell command
  std::string waiver;  // TOML, for the file that --waive names
};

// A place in the user's source.
struct Location {
  std::string file;
  int line = 1;
  int column = 1;
  std::string text;
};

struct Finding {
  FindingKind kind = FindingKind::failure;
  std::string title;
  std::string symptom;
  std::size_t cases = 0;
  std::string minimal;
  Strings cells;
  std::string build;     // the label of the build that shows it
  std::string baseline;  // the label of the build that it was compared with, if any
  std::string known;
  bool inherited = false;  // a failure that the baseline has too
  bool waived = false;
  std::string condition;  // what its cases share, in the syntax of known defects
  std::string status;     // of the minimal case, as are the next four
  std::string diagnosis;
  std::string model;
  std::string repeatability;
  std::string after;
  std::string detail;
  Strings affected;  // the versions of the compared builds that show it, and that do not
  Strings unaffected;
  std::string repro;  // the script and the Markdown report, within the run directory
  std::string bug_report;

  std::string layer;  // the driver of the layer at fault, if the run has lower ones, and how that shows
  std::string layer_evidence;
  std::string blame;  // the framework's name, "patch" or "environment", where the run can tell
  std::string blame_evidence;
  std::string change;  // for a finding of the source scan, its kind
  std::vector<Location> locations;
  Strings used;  // the calls that it concerns and the user's source makes

  std::map<std::string, std::map<std::string, std::size_t>> spread;  // its cases, by cell and suite
  Picture picture;                                                   // of the minimal case, if a mismatch

  bool searched = false;  // only the search has found it
  bool advisory = false;  // and no earlier build could be asked, so it does not fail the run

  Strings changed_values;          // of a case of the user's own, in each of its cells; they are not stored
  std::vector<LayerError> layers;  // of a parity case
  std::string logs;                // of a case of the user's own: a folder within the run directory

  std::string began;  // for a regression, the label of the first build after `baseline` that shows it
  // For a regression: whether its script failed on `build` and passed on `baseline`, and what it did there.
  std::optional<bool> confirmed;
  std::string confirmation;

  Strings operators;  // the `op` of each of its cases in the suite `operator`, sorted

  Severity severity = Severity::exception;  // the worst among its cases
  Strings case_ids;                         // sorted; only those of a new finding are stored
  Strings features;                         // that any of its cases uses: "FSDP2", "TP"
  std::vector<Strings> needs;               // the smallest sets of those that one of its cases uses
  std::vector<Suspect> suspects;            // for a regression, the likeliest first
  std::string suspects_note;                // how they were ranked, or why there are none
  std::vector<Difference> differences;      // for drift, in the minimal case
  NextSteps next;
};

}  // namespace rankdiff
