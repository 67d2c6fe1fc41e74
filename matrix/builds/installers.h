// The two ways to install a build: micromamba, and uv. All of these throw RunError.
#pragma once

#include <functional>
#include <optional>

#include "matrix/builds/build_spec.h"

namespace rankdiff {

// Throws unless the cache's disk has this many GiB free.
using RoomCheck = std::function<void(int gibibytes)>;

// Each fills the empty `folder`, so that it has bin/python. What they need and the machine lacks, uv or a
// Python, is first installed under `tools`.
void install_with_conda(const BuildSpec& spec, const fs::path& folder, const RoomCheck& need_room);
void install_with_uv(const BuildSpec& spec, const fs::path& folder, const fs::path& tools,
                     const RoomCheck& need_room);

// That on PATH, that beside rankdiff, or else one that is fetched into `tools`.
std::string find_uv(const fs::path& tools);

// uv notes the URL of a package that was named by one, with any token in its path or query. This removes
// those notes from an environment.
void forget_download_urls(const fs::path& folder);

// Adds a conda build's wheels to it.
void add_wheels(const BuildSpec& spec, const fs::path& folder, const fs::path& tools);

// An environment with nothing but this version of Python, from conda-forge.
void install_python_with_conda(const std::string& python, const fs::path& folder);

// What an install would give.
struct Resolution {
  std::string python;  // "3.12"
  Strings versions;    // of the packages that the spec names
};
Resolution resolve_with_conda(const BuildSpec& spec);
Resolution resolve_with_uv(const BuildSpec& spec, const fs::path& tools);

// The versions that the source has of the spec's first package.
Strings versions_in_conda(const BuildSpec& spec);
Strings versions_on_index(const BuildSpec& spec, const fs::path& tools);

}  // namespace rankdiff
