// Ranks the changed functions that a failing case enters, by how little its passing neighbours share with it.
#pragma once

#include "cases/model/finding.h"
#include "harness/triage/source_reader.h"

namespace rankdiff {

// What one case ran of the framework's source, on any rank.
class LineTrace {
 public:
  // From the file of `Tracing::lines_file`.
  explicit LineTrace(const std::string& text);

  // How many other things had happened before it first did, or nothing if it never did.
  [[nodiscard]] std::optional<std::size_t> entry_into(const SourceChange& function) const;
  [[nodiscard]] std::optional<std::size_t> run_of(const std::string& file, int line) const;

 private:
  [[nodiscard]] std::optional<std::size_t> moment_of(const char* event, const std::string& file,
                                                     int line) const;

  std::map<std::string, std::size_t> moments_;
};

// First come the functions with a changed line that the case runs and the fewest neighbours do, so those that
// no neighbour enters lead. Among equals, the line that was reached last is the nearest to the failure.
// Functions of which the case runs no changed line come last.
std::vector<Suspect> rank_suspects(const std::vector<SourceChange>& changes, const LineTrace& failing,
                                   const std::vector<LineTrace>& passing);

}  // namespace rankdiff
