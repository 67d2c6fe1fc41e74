#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>

namespace rankdiff {

// The release that a version belongs to: 2.13.0+cpu, 2.13.0rc1 and 2.13.0.dev20260601 are all {2, 13, 0}.
using Release = std::array<std::int64_t, 3>;
Release release_of(std::string_view version);

// Sorts versions: 2.13.0.dev1, 2.13.0a0, 2.13.0rc1, 2.13.0, 2.13.0.post1. A variant such as +cpu does not
// count.
using VersionOrder = std::tuple<Release, int, std::int64_t>;
VersionOrder order_of_version(std::string_view version);

}  // namespace rankdiff
