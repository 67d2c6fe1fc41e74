// Progress on stderr: one line that redraws itself on a terminal, and plain lines elsewhere.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "cases/model/result.h"

namespace rankdiff {

class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void count(const Result& result);
  // Prints the line, unless it is empty.
  void tell(const std::string& line) const;
  void finish_cell(const std::string& cell);

 private:
  using Time = std::chrono::steady_clock::time_point;

  struct Tally {
    std::size_t done = 0;
    std::size_t failed = 0;
    double seconds = 0;
  };

  void show(const std::string& cell) const;

  bool on_terminal_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  std::map<std::string, Tally> cells_;
  Time start_;
  Time counted_;
  Time shown_;
};

}  // namespace rankdiff
