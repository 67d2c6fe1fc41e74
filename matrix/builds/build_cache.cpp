#include "matrix/builds/build_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <thread>

#include "matrix/builds/installers.h"
#include "matrix/builds/newest.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr const char* kMarker = "rankdiff-spec.txt";
// In a build that was only ever asked for as the newest: by which spec.
constexpr const char* kFollows = "rankdiff-follows.txt";

fs::path default_root() {
  if (const fs::path own = variable("RANKDIFF_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty())
    return fs::absolute(caches / "rankdiff");
  if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache" / "rankdiff";
  throw RunError("there is no folder for the cache of builds; set RANKDIFF_CACHE or HOME");
}

std::optional<CachedBuild> build_in(const fs::path& folder) {
  if (!fs::exists(folder / kMarker) || !fs::exists(folder / "bin" / "python")) return std::nullopt;
  return CachedBuild{folder.filename().string(), last_line(read_file(folder / kMarker)),
                     folder / "bin" / "python"};
}

void remove_build(const fs::path& folder) {
  fs::remove(folder / kMarker);  // first, so that half a build is never taken for a whole one
  fs::remove_all(folder);
}

void check_room(const fs::path& root, int gibibytes) {
  const double free = static_cast<double>(fs::space(root).available) / (1 << 30);
  if (free >= gibibytes) return;
  throw RunError(fmt::format(
      "it needs {} GiB and {} has {:.1f} GiB free; try 'rankdiff builds remove', or set RANKDIFF_CACHE",
      gibibytes, root.string(), free));
}

}  // namespace

BuildCache::BuildCache(Notify notify) : root_(default_root()), notify_(std::move(notify)) {}

std::vector<CachedBuild> BuildCache::list() const {
  std::vector<CachedBuild> builds;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(root_ / "builds", absent)) {
    if (std::optional<CachedBuild> build = build_in(entry.path())) builds.push_back(std::move(*build));
  }
  std::ranges::sort(builds, {}, &CachedBuild::name);
  return builds;
}

std::optional<CachedBuild> BuildCache::find(const BuildSpec& spec) const {
  return build_in(root_ / "builds" / spec.folder_name());
}

Descriptor BuildCache::lock() const {
  std::error_code reported_below;
  fs::create_directories(root_ / "builds", reported_below);
  // Installers inherit the lock, so that one which outlives a killed rankdiff still keeps others out.
  Descriptor file(::open((root_ / "lock").c_str(), O_RDWR | O_CREAT, 0644),
                  "use the cache " + root_.string());
  for (bool told = false; ::flock(file.get(), LOCK_EX | LOCK_NB) != 0; told = true) {
    if (errno != EWOULDBLOCK)
      throw RunError(
          fmt::format("cannot lock the cache {}; set RANKDIFF_CACHE to a local disk", root_.string()));
    if (!told) notify_("waiting for another install to finish");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    throw_if_interrupted();
  }
  return file;
}

CachedBuild BuildCache::provide(const BuildSpec& spec) const {
  if (!follows_its_source(spec)) {
    std::error_code read_only;
    fs::remove(root_ / "builds" / spec.folder_name() / kFollows, read_only);
    return install(spec);
  }
  const BuildSpec pinned = with_newest(spec, [&](const BuildSpec& source) { return versions_of(source); });
  notify_(fmt::format("{} is {}", spec.text(), pinned.text()));
  if (std::optional<CachedBuild> build = find(pinned)) return *build;
  CachedBuild build = install(pinned);
  supersede(spec, build);
  return build;
}

// A nightly a day would fill the disk. The one before stays, since another run may be using it.
void BuildCache::supersede(const BuildSpec& following, const CachedBuild& newest) const {
  const Descriptor held = lock();
  std::multimap<fs::file_time_type, fs::path, std::greater<>> older;
  for (const CachedBuild& build : list()) {
    const fs::path note = root_ / "builds" / build.name / kFollows;
    if (build.name != newest.name && fs::exists(note) && read_file(note) == following.folder_name())
      older.emplace(fs::last_write_time(note), note.parent_path());
  }
  write_file(root_ / "builds" / newest.name / kFollows, following.folder_name());
  if (!older.empty()) older.erase(older.begin());
  for (const auto& [time, folder] : older) remove_build(folder);
}

CachedBuild BuildCache::install(const BuildSpec& spec) const {
  const fs::path folder = root_ / "builds" / spec.folder_name();
  if (std::optional<CachedBuild> build = build_in(folder)) return *build;
  const Descriptor held = lock();
  if (std::optional<CachedBuild> build = build_in(folder)) return *build;

  notify_("installing " + spec.text());
  const RoomCheck need_room = [&](int gibibytes) { check_room(root_, gibibytes); };
  fs::remove_all(folder);
  try {
    if (spec.conda)
      install_with_conda(spec, folder, need_room);
    else
      install_with_uv(spec, folder, root_ / "uv", need_room);
    if (!spec.wheels.empty()) add_wheels(spec, folder, root_ / "uv");
    write_file(folder / kMarker, spec.text() + "\n");
  } catch (const RunError& error) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    throw_if_interrupted();
    throw RunError(fmt::format("cannot install {}: {}", spec.text(), error.what()));
  }
  return {folder.filename().string(), spec.text(), folder / "bin" / "python"};
}

Strings BuildCache::versions_of(const BuildSpec& spec) const {
  const Descriptor held = lock();
  return spec.conda ? versions_in_conda(spec) : versions_on_index(spec, root_ / "uv");
}

void BuildCache::remove(const std::string& name_or_spec) const {
  const Descriptor held = lock();
  bool found = false;
  for (const CachedBuild& build : list()) {
    if (build.name != name_or_spec && build.spec != name_or_spec) continue;
    remove_build(root_ / "builds" / build.name);
    found = true;
  }
  if (!found)
    throw UsageError(
        fmt::format("no installed build is called '{}'; see 'rankdiff builds list'", name_or_spec));
}

}  // namespace rankdiff
