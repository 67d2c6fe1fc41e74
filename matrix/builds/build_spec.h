// What to install: "torch==2.13.0 torchao==0.18.0", "conda:pytorch==2.13.0", a wheel's path.
#pragma once

#include <string>
#include <string_view>

#include "cases/model/text.h"
#include "matrix/builds/secret_urls.h"

namespace rankdiff {

// Every string in it may be printed: a URL stands in its printable form, and the whole one is in `urls`.
struct BuildSpec {
  bool conda = false;
  Strings packages;    // requirements and absolute paths of wheels
  Strings options;     // for uv: where to look, and whether pre-releases count
  std::string python;  // "3.12" if the spec pins it
  bool gpu = false;
  Strings wheels;  // for a conda build, what it takes from a package index on top: "pip:torchao==0.18.0"
  SecretUrls urls;

  // Whether one of `packages` asks for the package by this name.
  [[nodiscard]] bool names(const std::string& package) const;

  // Runs an installer, and returns its output. Throws RunError, with what `who` says, if it fails.
  std::string run_or_throw(const Strings& command, const std::string& who,
                           std::size_t most_output = 1 << 20) const;

  // One spelling for all specs that mean the same.
  [[nodiscard]] std::string text() const;

  // The name of its folder in the cache. It changes when a wheel's content does.
  [[nodiscard]] std::string folder_name() const;
};

// Relative paths start at `base`. Throws UsageError.
BuildSpec parse_build_spec(const std::string& text, const fs::path& base);

// "torch" for "torch==2.13.0" and "torch@latest". Extras, as in "torch[extra]", stay.
std::string package_of(const std::string& requirement);

// "3.12" for "3.12.1".
std::string minor_release_of(std::string_view version);

}  // namespace rankdiff
