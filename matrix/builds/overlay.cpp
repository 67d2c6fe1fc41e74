#include "matrix/builds/overlay.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

// Written last. Its first line is the build's interpreter, and the others are notes.
constexpr const char* kOverlayMarker = "rankdiff-overlay.txt";
// Beside the overlays of one set of requirements: the versions that they got, which the next one gets too if
// it can. So the builds of a run differ in the framework alone, even if they are installed weeks apart.
constexpr const char* kSharedPins = "pins.txt";
constexpr std::chrono::days kKeptUnused(30);

std::string hash_name(const std::string& text) { return fmt::format("{:016x}", stable_hash(text)); }

std::string name_of(const Requirements& requirements) {
  Strings parts = {requirements.base.string(), join(requirements.files, "\n"),
                   join(requirements.lines, "\n")};
  for (const auto& [file, text] : files_behind(requirements)) parts.push_back(hash_name(text));
  return hash_name(join(parts, "\n\n"));
}

std::string name_of(const BuildSource& build, const Inventory& inventory) {
  Strings parts = {build.python, inventory.python, inventory.path_file, build.spec ? build.spec->text() : ""};
  for (const auto& [name, package] : inventory.packages) parts.push_back(name + " " + package.version);
  return hash_name(join(parts, "\n"));
}

bool is_stale(const fs::path& overlay) {
  const fs::path marker = overlay / kOverlayMarker;
  std::error_code unreadable;
  return !fs::exists(marker) || !fs::exists(split(read_file(marker), '\n')[0], unreadable) ||
         fs::file_time_type::clock::now() - fs::last_write_time(marker) > kKeptUnused;
}

}  // namespace

Overlay::Overlay(const fs::path& root, BuildSource build) : build_(std::move(build)) {
  if (!mentions(build_.python, "/")) {
    const std::optional<fs::path> found = find_program(build_.python);
    if (!found) throw RunError("there is no such program on PATH");
    build_.python = found->string();
  }
  build_.python = fs::absolute(build_.python).lexically_normal().string();
  inventory_ = inventory_of(build_.python, build_.env);
  folder_ = root / name_of(build_.requirements) / name_of(build_, inventory_);
}

bool Overlay::is_installed() const { return fs::exists(folder_ / kOverlayMarker); }

void Overlay::install(const std::string& uv) const {
  const fs::path shared = folder_.parent_path() / kSharedPins;
  Pins pins = fs::exists(shared) ? pins_in(read_file(shared)) : Pins();
  fs::remove_all(folder_);
  try {
    InstalledRequirements installed = install_requirements(build_, inventory_, pins, folder_, uv);
    pins.merge(installed.pins);
    write_file(shared, text_of_pins(pins));
    installed.notes.insert(installed.notes.begin(), build_.python);
    write_file(folder_ / "marker.new", join(installed.notes, "\n"));
    fs::rename(folder_ / "marker.new", folder_ / kOverlayMarker);  // other runs read it without the lock
  } catch (const std::runtime_error&) {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
    throw;
  }
}

std::string Overlay::use() const {
  std::error_code read_only;
  fs::last_write_time(folder_ / kOverlayMarker, fs::file_time_type::clock::now(), read_only);
  return (folder_ / "bin" / "python").string();
}

Strings Overlay::notes() const {
  const Strings lines = split(read_file(folder_ / kOverlayMarker), '\n');
  return {lines.begin() + 1, lines.end()};
}

void remove_stale_overlays(const fs::path& root) {
  std::error_code absent;
  for (const fs::directory_entry& group : fs::directory_iterator(root, absent)) {
    bool is_used = false;
    for (const fs::directory_entry& overlay : fs::directory_iterator(group, absent)) {
      if (!overlay.is_directory()) continue;
      if (is_stale(overlay)) {
        fs::remove(overlay.path() /
                   kOverlayMarker);  // first, so that half of one is never taken for a whole one
        fs::remove_all(overlay);
      } else {
        is_used = true;
      }
    }
    if (!is_used) fs::remove_all(group);
  }
}

}  // namespace rankdiff
