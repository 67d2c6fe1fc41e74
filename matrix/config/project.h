// What a look at a Python project's files shows. None of them is run.
#pragma once

#include "cases/model/text.h"
#include "matrix/os/files.h"

namespace rankdiff {

// Paths start at the project's folder.
struct Project {
  Strings sources;  // the top folders and files that import torch
  Strings patches;  // the files that seem to assign to something of torch's
  Strings user_cases;
  std::string python;    // of a virtual environment that has torch
  std::string pinned;    // a version of torch that a lock file or the requirements pin
  Strings requirements;  // the files that list the project's packages
  bool uses_torchao = false;
};

Project look_at(const fs::path& folder);

// A commented rankdiff.toml.
std::string config_for(const Project& project);

// Writes the folder's rankdiff.toml, and returns what to tell the user. Throws UsageError if there is one.
std::string write_first_config(const fs::path& folder);

}  // namespace rankdiff
