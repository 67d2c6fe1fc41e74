// Asks questions about the Python source of builds. The scripts under source/ answer them.
#pragma once

#include <mutex>

#include "cases/model/cell.h"

namespace rankdiff {

// A function that is new, or whose syntax tree differs in more than docstrings and annotations.
struct SourceChange {
  std::string file;
  std::string name;
  int line = 1;
  std::vector<int> changed_lines;
  std::string diff;
};

// Both questions throw RunError if the source cannot be read. Threads may share it.
class SourceReader {
 public:
  // The interpreter must know the syntax of every build.
  explicit SourceReader(std::string python) : python_(std::move(python)) {}

  // By file and line of `candidate`. Each pair is compared once.
  const std::vector<SourceChange>& changes(const SourceTree& trusted, const SourceTree& candidate);

  // The functions that these names of the user's source call, or that these functions call in turn, each as
  // "FILE:LINE" with what leads to it.
  [[nodiscard]] std::map<std::string, std::string> reached(const SourceTree& source, const Strings& calls,
                                                           const Strings& entered) const;

 private:
  std::string python_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::vector<SourceChange>> changes_;
};

}  // namespace rankdiff
