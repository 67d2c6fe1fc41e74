// A build as the user names it.
#pragma once

#include <optional>

#include "matrix/builds/build_spec.h"
#include "matrix/builds/requirements.h"
#include "matrix/builds/variables.h"

namespace rankdiff {

// One build: an interpreter that is used as it is, or something to install.
struct BuildSource {
  std::string label;   // may be empty
  std::string python;  // or, for a driver without Python, the path of a library
  std::optional<BuildSpec> spec;
  std::optional<bool> gate;
  bool is_library = false;
  Requirements requirements;
  Variables env;

  [[nodiscard]] bool needs_packages() const { return !is_library && !requirements.empty(); }
};

bool is_label(std::string_view text);

// The value of --python, --library or --build, which may begin with "LABEL=".
BuildSource parse_python_flag(const std::string& value);
BuildSource parse_library_flag(const std::string& value);
BuildSource parse_build_flag(const std::string& value);

// A command line in which each --build keeps only its label, for a process that is told where the builds are.
Strings without_build_specs(Strings arguments);

// The source, as the library at this path. Throws UsageError if there is none.
BuildSource library_at(const std::string& path, BuildSource source);

}  // namespace rankdiff
