// What to install: "torch==2.13.0 torchao==0.18.0", "conda:pytorch==2.13.0", a wheel's path.
#pragma once

#include <string>
#include <string_view>

#include "cases/model/text.h"
#include "matrix/os/files.h"

namespace rankdiff {

struct BuildSpec {
  bool conda = false;
  Strings packages;    // requirements and absolute paths of wheels
  Strings options;     // for uv: where to look, and whether pre-releases count
  std::string python;  // "3.12" if the spec pins it
  bool gpu = false;
  Strings wheels;  // for a conda build, what it takes from a package index on top: "pip:torchao==0.18.0"

  // One spelling for all specs that mean the same, without credentials.
  [[nodiscard]] std::string text() const;

  // The name of its folder in the cache. It changes when a wheel's content does.
  [[nodiscard]] std::string folder_name() const;
};

// Relative paths start at `base`. Throws UsageError.
BuildSpec parse_build_spec(const std::string& text, const fs::path& base);

// "torch" for "torch==2.13.0" and "torch@latest". Extras, as in "torch[extra]", stay.
std::string package_of(const std::string& requirement);

}  // namespace rankdiff
