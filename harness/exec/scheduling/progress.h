// Progress on stderr: one line that redraws itself on a terminal, and plain lines elsewhere.
#pragma once

#include <chrono>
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
  void finish_cell(const std::string& cell);

 private:
  using Time = std::chrono::steady_clock::time_point;

  void show(const std::string& cell) const;

  bool on_terminal_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t failed_ = 0;
  std::size_t cell_done_ = 0;
  std::size_t cell_failed_ = 0;
  Time start_;
  Time cell_start_;
  Time shown_;
};

}  // namespace rankdiff
