#pragma once

#include "harness/tools/bisect/candidates.h"

namespace rankdiff {

// Checks commits out in the user's own folder, so that builds are incremental, and goes back in the end.
class Checkout {
 public:
  Checkout(fs::path folder, std::string command, std::string python);
  Checkout(const Checkout&) = delete;
  Checkout& operator=(const Checkout&) = delete;
  ~Checkout();

  // From the good commit to the bad one, along first parents.
  [[nodiscard]] std::vector<Candidate> commits(const Range& range) const;

 private:
  [[nodiscard]] Strings git_command(const Strings& arguments) const;
  [[nodiscard]] std::string git(const Strings& arguments) const;
  void move_to(const Strings& target) const;

  fs::path folder_;
  std::string command_;
  std::string python_;
  std::string start_;
};

}  // namespace rankdiff
