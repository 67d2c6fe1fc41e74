// Chooses and installs a project's requirements so that the framework under test stays the build's own.
#pragma once

#include "matrix/builds/build_source.h"
#include "matrix/builds/inventory.h"

namespace rankdiff {

using Pins = std::map<std::string, std::string>;  // versions by package

struct InstalledRequirements {
  Pins pins;      // of all that came from an index, or that the build already had
  Strings notes;  // for the user: what does not go with this build
};

// Makes `folder` a virtual environment that sees the build's packages behind its own, and installs what the
// build lacks or has in another version. Where there is a choice, it takes the build's version, or else the
// preferred one. Throws RunError.
InstalledRequirements install_requirements(const BuildSource& build, const Inventory& inventory,
                                           const Pins& preferred, const fs::path& folder,
                                           const std::string& uv);

// As lines "name==version". Reading passes over all other lines.
std::string text_of_pins(const Pins& pins);
Pins pins_in(const std::string& text);

}  // namespace rankdiff
