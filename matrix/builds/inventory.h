// What an interpreter has installed.
#pragma once

#include <map>

#include "cases/model/text.h"
#include "matrix/builds/variables.h"

namespace rankdiff {

struct InstalledPackage {
  std::string version;
  Strings needs;    // its own requirements
  Strings modules;  // at the top level; only if they were asked for
  bool is_copy_of_a_folder = false;
};

struct Inventory {
  std::string python;     // its whole version
  std::string path_file;  // the text of a .pth file that shows these packages to another environment
  std::map<std::string, std::string> framework;      // where torch, torchao and paddle would be imported from
  std::map<std::string, InstalledPackage> packages;  // by normalised name
};

// Writes nothing into the interpreter's environment. Throws RunError.
Inventory inventory_of(const std::string& python, const Variables& env, const Strings& with_modules = {});

}  // namespace rankdiff
