// The two ways to install a build. Each fills the empty `folder`, so that it has bin/python, or throws
// RunError.
#pragma once

#include <functional>

#include "matrix/builds/build_spec.h"

namespace rankdiff {

// Throws unless the cache's disk has this many GiB free.
using RoomCheck = std::function<void(int gibibytes)>;

void install_with_conda(const BuildSpec& spec, const fs::path& folder, const RoomCheck& need_room);

// If uv is not on PATH, it is first installed under `tools`.
void install_with_uv(const BuildSpec& spec, const fs::path& folder, const fs::path& tools,
                     const RoomCheck& need_room);

// Adds a conda build's wheels to it.
void add_wheels(const BuildSpec& spec, const fs::path& folder, const fs::path& tools);

// The versions that the source has of the spec's first package.
Strings versions_in_conda(const BuildSpec& spec);
Strings versions_on_index(const BuildSpec& spec, const fs::path& tools);

}  // namespace rankdiff
