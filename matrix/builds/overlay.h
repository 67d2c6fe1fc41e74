// An overlay is a small virtual environment that holds a project's requirements, and sees one build's
// packages behind them. Its bin/python stands in for the build's, so every process finds the requirements and
// the build is never written to. An overlay never changes: other requirements, or a changed build, get
// another.
#pragma once

#include "matrix/builds/install_requirements.h"

namespace rankdiff {

class Overlay {
 public:
  // `root` holds all overlays. The build's `python` must be set. Throws RunError.
  Overlay(const fs::path& root, BuildSource build);

  [[nodiscard]] bool is_installed() const;

  // The caller must hold the cache's lock. Throws RunError, and then leaves nothing.
  void install(const std::string& uv) const;

  // Notes that it is in use, and returns its interpreter.
  [[nodiscard]] std::string use() const;

  // What the user should know of it on every run.
  [[nodiscard]] Strings notes() const;

 private:
  BuildSource build_;
  Inventory inventory_;
  fs::path folder_;
};

// Removes those whose build is gone, or that no run has used for 30 days. The caller must hold the cache's
// lock.
void remove_stale_overlays(const fs::path& root);

}  // namespace rankdiff
