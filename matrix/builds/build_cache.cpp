#include "matrix/builds/build_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <thread>

#include "cases/model/version.h"
#include "matrix/builds/newest.h"
#include "matrix/builds/overlay.h"
#include "matrix/builds/shared_python.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr const char* kMarker = "rankdiff-spec.txt";
// In a build that was only ever asked for as the newest: by which spec.
constexpr const char* kFollows = "rankdiff-follows.txt";
// In the name of a build whose Python was chosen to match other builds: "torch-2.16.0-576bebc4-py3.13".
constexpr const char* kWithPython = "-py3.";

std::string name_without_python(const std::string& name) {
  const std::size_t at = name.rfind(kWithPython);
  return at != std::string::npos && parse_integer(name.substr(name.rfind('.') + 1)) ? name.substr(0, at)
                                                                                    : name;
}

// Empty if it is no Python.
std::string version_of_interpreter(const std::string& python) {
  try {
    const Finished finished = run_to_end({python, "--version"});
    const std::string said = last_line(finished.output);
    return finished.succeeded && said.starts_with("Python 3.") ? minor_release_of(split(said, ' ')[1]) : "";
  } catch (const RunError&) {
    throw_if_interrupted();
    return "";
  }
}

fs::path default_root() {
  if (const fs::path own = variable("RANKDIFF_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty())
    return fs::absolute(caches / "rankdiff");
  if (const fs::path home = variable("HOME"); !home.empty()) return home / ".cache" / "rankdiff";
  throw RunError("there is no folder for the cache of builds; set RANKDIFF_CACHE or HOME");
}

std::optional<CachedBuild> build_in(const fs::path& folder) {
  if (!fs::exists(folder / kMarker) || !fs::exists(folder / "bin" / "python")) return std::nullopt;
  // conda also has a link called python3.1.
  std::string version;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "lib")) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with("python3.") && !entry.is_symlink()) version = minor_release_of(name.substr(6));
  }
  return CachedBuild{folder.filename().string(), with_printable_urls(last_line(read_file(folder / kMarker))),
                     folder / "bin" / "python", version};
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

std::vector<CachedBuild> BuildCache::find(const BuildSpec& spec) const {
  std::vector<CachedBuild> builds = list();
  std::erase_if(builds, [name = spec.folder_name()](const CachedBuild& build) {
    return name_without_python(build.name) != name;
  });
  return builds;
}

void BuildCache::remove_build(const std::string& name) const {
  fs::remove(root_ / "builds" / name /
             kMarker);  // first, so that half a build is never taken for a whole one
  fs::remove_all(root_ / "builds" / name);
  fs::remove_all(root_ / "python-support" / name_without_python(name));
  remove_stale_overlays(overlays());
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

const BuildSpec& BuildCache::pinned(const BuildSpec& spec) {
  if (!follows_its_source(spec)) return spec;
  const std::string name = spec.folder_name();
  if (!pinned_.contains(name)) {
    pinned_.emplace(name, with_newest(spec, [&](const BuildSpec& source) { return versions_of(source); }));
    notify_(fmt::format("{} is {}", spec.text(), pinned_.at(name).text()));
  }
  return pinned_.at(name);
}

PythonSupport& BuildCache::support_of(const BuildSpec& spec) {
  const auto resolve = [this](const BuildSpec& trial) {
    const Descriptor held = lock();
    return trial.conda ? resolve_with_conda(trial) : resolve_with_uv(trial, tools());
  };
  const std::string name = spec.folder_name();
  return support_.try_emplace(name, spec, root_ / "python-support" / name, resolve).first->second;
}

std::string BuildCache::shared_python(const std::vector<BuildSource>& builds) {
  const auto is_free = [](const BuildSource& build) { return build.spec && build.spec->python.empty(); };
  if (builds.size() < 2 || std::ranges::none_of(builds, is_free)) return "";
  std::vector<PythonChoices> choices;
  for (const BuildSource& build : builds) {
    if (build.is_library) continue;
    if (!build.spec || !build.spec->python.empty()) {
      const std::string python =
          build.spec ? minor_release_of(build.spec->python) : version_of_interpreter(build.python);
      if (!python.empty()) choices.push_back({true, {python}});
      continue;
    }
    try {
      const BuildSpec& spec = pinned(*build.spec);
      PythonSupport& support = support_of(spec);
      PythonChoices& own = choices.emplace_back();
      for (const CachedBuild& cached : find(spec)) own.installed.push_back(cached.python_version);
      own.preferred = [&support] { return support.preferred(); };
      own.supports = [&support](const std::string& python) { return support.supports(python); };
    } catch (const RunError&) {
      throw_if_interrupted();  // any other error comes again when the build is provided
    }
  }
  return choices.size() < 2 ? "" : choose_shared_python(choices);
}

CachedBuild BuildCache::provide(const BuildSpec& spec, const std::string& wished_python) {
  CachedBuild build = find_or_install(pinned(spec), spec.python.empty() ? wished_python : "");
  std::error_code read_only;
  if (!follows_its_source(spec)) {
    fs::remove(root_ / "builds" / build.name / kFollows, read_only);
  } else if (build.is_new) {
    supersede(spec, build);
  }
  return build;
}

CachedBuild BuildCache::find_or_install(const BuildSpec& spec, const std::string& wished_python) {
  const std::vector<CachedBuild> cached = find(spec);
  const auto fitting = std::ranges::find(cached, wished_python, &CachedBuild::python_version);
  if (fitting != cached.end()) return *fitting;
  if (!wished_python.empty() && support_of(spec).supports(wished_python)) {
    try {
      return install(spec, wished_python);
    } catch (const RunError& error) {
      throw_if_interrupted();
      notify_(fmt::format("{}; trying another Python", error.what()));
    }
  }
  return cached.empty() ? install(spec, "") : cached[0];
}

// A nightly a day would fill the disk. The one before stays, since another run may be using it.
void BuildCache::supersede(const BuildSpec& following, const CachedBuild& newest) const {
  const Descriptor held = lock();
  std::multimap<fs::file_time_type, std::string, std::greater<>> older;
  for (const CachedBuild& build : list()) {
    const fs::path note = root_ / "builds" / build.name / kFollows;
    if (build.name != newest.name && fs::exists(note) && read_file(note) == following.folder_name())
      older.emplace(fs::last_write_time(note), build.name);
  }
  write_file(root_ / "builds" / newest.name / kFollows, following.folder_name());
  if (!older.empty()) older.erase(older.begin());
  for (const auto& [time, name] : older) remove_build(name);
}

CachedBuild BuildCache::install(const BuildSpec& spec, const std::string& python) const {
  const fs::path folder = root_ / "builds" / (spec.folder_name() + (python.empty() ? "" : "-py" + python));
  const Descriptor held = lock();
  if (std::optional<CachedBuild> build = build_in(folder)) return *build;

  BuildSpec exact = spec;
  if (!python.empty()) exact.python = python;
  notify_("installing " + exact.text());
  const RoomCheck need_room = [&](int gibibytes) { check_room(root_, gibibytes); };
  fs::remove_all(folder);
  try {
    if (spec.conda)
      install_with_conda(exact, folder, need_room);
    else
      install_with_uv(exact, folder, tools(), need_room);
    if (!spec.wheels.empty()) add_wheels(exact, folder, tools());
    write_file(folder / kMarker, spec.text() + "\n");
    std::optional<CachedBuild> build = build_in(folder);
    if (!build) throw RunError("the installer left no bin/python");
    build->is_new = true;
    return *build;
  } catch (const RunError& error) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    throw_if_interrupted();
    throw RunError(fmt::format("cannot install {}: {}", exact.text(), error.what()));
  }
}

std::string BuildCache::python_with_requirements(const BuildSource& build) const {
  if (!build.needs_packages()) return build.python;
  const std::string name = !build.label.empty() ? build.label
                           : build.spec         ? build.spec->text()
                                                : build.python;
  try {
    const Overlay overlay(overlays(), build);
    if (!overlay.is_installed()) {
      const Descriptor held = lock();
      if (!overlay.is_installed()) {
        notify_("installing the requirements for " + name);
        check_room(root_, 1);
        overlay.install(find_uv(tools()));
        remove_stale_overlays(overlays());
      }
    }
    for (const std::string& note : overlay.notes())
      notify_(fmt::format("the requirements for {}: {}", name, note));
    return overlay.use();
  } catch (const std::runtime_error& error) {
    throw_if_interrupted();
    throw RunError(fmt::format("cannot install the requirements for {}: {}", name,
                               without_values(error.what(), build.env)));
  }
}

bool BuildCache::has_requirements(const BuildSource& build) const {
  return !build.needs_packages() || Overlay(overlays(), build).is_installed();
}

Strings BuildCache::versions_of(const BuildSpec& spec) const {
  const Descriptor held = lock();
  return spec.conda ? versions_in_conda(spec) : versions_on_index(spec, tools());
}

void BuildCache::remove(const std::string& name_or_spec) const {
  const Descriptor held = lock();
  // A printed spec may stand for several indexes of one host. One with its whole URL stands for one.
  const bool is_whole = with_printable_urls(name_or_spec) != name_or_spec;
  const std::string folder = is_whole ? parse_build_spec(name_or_spec, ".").folder_name() : "";
  Strings names;
  std::set<std::string> sources;
  for (const CachedBuild& build : list()) {
    if (build.name != name_or_spec && build.spec != name_or_spec && name_without_python(build.name) != folder)
      continue;
    names.push_back(build.name);
    sources.insert(name_without_python(build.name));
  }
  if (names.empty())
    throw UsageError(fmt::format("no installed build is called '{}'; see 'rankdiff builds list'",
                                 with_printable_urls(name_or_spec)));
  if (sources.size() > 1 && mentions(name_or_spec, "..."))
    throw UsageError(
        fmt::format("'{}' stands for several builds; name one of {}", name_or_spec, join(names, ", ")));
  for (const std::string& name : names) remove_build(name);
}

}  // namespace rankdiff
