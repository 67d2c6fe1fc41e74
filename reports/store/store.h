// The run directory.
#pragma once

#include <filesystem>
#include <fstream>

#include "reports/store/stored_json.h"

namespace rankdiff {

inline constexpr const char* kReportFile = "report.json";
inline constexpr const char* kResultsFile = "results.jsonl";

bool holds_a_run(const std::filesystem::path& folder);
// Whether the folder has nothing but what a run leaves if it ends before its first result.
bool holds_only_a_beginning(const std::filesystem::path& folder);

// Throws UsageError if the folder is not a run directory or is damaged. A last line that an interrupted
// run left half-written is passed over.
Run load_run(const std::filesystem::path& folder);

// It throws RunError if it cannot write.
class RunWriter {
 public:
  // Starts the folder, which must exist, afresh with what `run` holds so far.
  RunWriter(std::filesystem::path folder, const Run& run);

  void append(const Result& result);

  // How many bytes of results it has written.
  [[nodiscard]] std::uintmax_t length() const;
  // Adds the results after so many bytes to the run. So a long search need not hold them while it runs.
  void read_back(Run& run, std::uintmax_t from) const;

  // Replaces report.json in one step.
  void write_report(const Run& run) const;

 private:
  std::filesystem::path folder_;
  std::ofstream results_;
};

}  // namespace rankdiff
