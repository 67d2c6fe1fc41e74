#include <algorithm>
#include <set>

#include "cases/model/error.h"
#include "cases/model/version.h"
#include "matrix/builds/installers.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

void pip_install(const std::string& uv, const BuildSpec& spec, const fs::path& folder,
                 const Strings& packages) {
  Strings command = {uv,
                     "pip",
                     "install",
                     "--quiet",
                     "--compile-bytecode",
                     "--python",
                     (folder / "bin" / "python").string()};
  command.insert(command.end(), spec.options.begin(), spec.options.end());
  command.insert(command.end(), packages.begin(), packages.end());
  spec.run_or_throw(command, "uv");
  if (std::ranges::any_of(packages, [&](const std::string& word) { return spec.urls.stands_for_url(word); }))
    forget_download_urls(folder);
}

// An interpreter with pip, in a folder of rankdiff's own.
std::string tools_python(const fs::path& tools) {
  std::string own = (tools / "pip" / "bin" / "python").string();
  if (fs::exists(own) && run_to_end({own, "-m", "pip", "--version"}).succeeded) return own;
  const std::optional<fs::path> python = find_program("python3");
  if (!python) throw RunError("python3 is not on PATH, and is needed to fetch uv or to list an index");
  run_or_throw({python->string(), "-m", "venv", "--clear", (tools / "pip").string()}, "python3 -m venv");
  return own;
}

// The installed Pythons, newest first, and then those that uv would have to fetch.
Strings candidate_pythons(const std::string& uv) {
  Strings versions;
  for (const char* which : {"--only-installed", "--only-downloads"}) {
    std::set<std::int64_t, std::greater<>> minors;
    for (const std::string& line : split(run_to_end({uv, "python", "list", which}).output, '\n')) {
      const Strings parts = split(line, '-');
      const bool stable = parts.size() > 1 && parts[1].find_first_not_of("0123456789.") == std::string::npos;
      if (stable && parts[0] == "cpython" && release_of(parts[1]) >= Release{3, 9, 0})
        minors.insert(release_of(parts[1])[1]);
    }
    for (const std::int64_t minor : minors) {
      if (!contains(versions, "3." + std::to_string(minor))) versions.push_back("3." + std::to_string(minor));
    }
  }
  return versions;
}

class Resolver {
 public:
  Resolver(std::string uv, const BuildSpec& spec) : uv_(std::move(uv)), spec_(spec) {}

  // Lists the pinned packages on success, without installing anything.
  [[nodiscard]] Finished resolve(const Strings& packages, const std::string& python,
                                 bool refresh = false) const {
    const fs::path requirements = scratch_.path() / "requirements.in";
    spec_.urls.write_requirements(requirements, packages);
    Strings command = {uv_,       "pip",           "compile", requirements.string(), "--python-version",
                       python,    "--only-binary", "torch",   "--no-header",         "--no-annotate",
                       "--color", "never"};
    command.insert(command.end(), spec_.options.begin(), spec_.options.end());
    if (refresh) command.emplace_back("--refresh");
    return spec_.urls.run_installer(command);
  }

  // The first Python with which the spec resolves, and the pinned packages. Throws RunError.
  [[nodiscard]] std::pair<std::string, std::string> first_resolution() const {
    std::string complaint;
    for (const std::string& python : spec_.python.empty() ? candidate_pythons(uv_) : Strings{spec_.python}) {
      const Finished resolution = resolve(spec_.packages, python);
      if (resolution.succeeded) return {python, resolution.output};
      if (!complaint.empty()) continue;
      complaint = resolution.output;
      // uv's copy of the index may be older than the version.
      if (const Finished fresh = resolve(spec_.packages, python, true); fresh.succeeded)
        return {python, fresh.output};
    }
    throw RunError(complaint.empty() ? "uv finds no Python 3.9 or later"
                                     : "it resolves for no Python; uv says: " + complaint);
  }

 private:
  std::string uv_;
  const BuildSpec& spec_;
  TemporaryFolder scratch_;
};

// "torch==2.13.0+cpu", if the resolution holds some other variant of 2.13.0.
std::optional<std::string> cpu_variant(const std::string& resolution) {
  for (const std::string& line : split(resolution, '\n')) {
    if (line.starts_with("torch==") && !line.ends_with("+cpu"))
      return line.substr(0, line.find_first_of("+ ")) + "+cpu";
  }
  return std::nullopt;
}

// What to give uv as --python. One that the machine lacks comes from conda-forge where micromamba is there,
// and else uv fetches it. It gets an environment of its own, since a conda build may be removed.
std::string interpreter_for(const std::string& uv, const std::string& python, const fs::path& tools) {
  const fs::path folder = tools / ("python-" + python);
  const fs::path marker = folder / "rankdiff-installed.txt";
  if (!fs::exists(marker)) {
    if (!find_program("micromamba") || run_to_end({uv, "python", "find", "--no-project", python}).succeeded)
      return python;
    fs::remove_all(folder);
    install_python_with_conda(python, folder);
    write_file(marker, "");
  }
  return (folder / "bin" / "python").string();
}

}  // namespace

std::string find_uv(const fs::path& tools) {
  if (const std::optional<fs::path> uv = find_program("uv")) return uv->string();
  // The wheel brings one, but its environment need not be active.
  std::error_code absent;
  const fs::path beside = fs::read_symlink("/proc/self/exe", absent).parent_path() / "uv";
  if (!absent && fs::is_regular_file(beside, absent)) return beside.string();
  std::string own = (tools / "pip" / "bin" / "uv").string();
  if (fs::exists(own) && run_to_end({own, "--version"}).succeeded) return own;
  BuildSpec{}.run_or_throw(
      {tools_python(tools), "-m", "pip", "install", "--quiet", "--force-reinstall", "uv"},
      "uv is not on PATH, and pip");
  return own;
}

void forget_download_urls(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / "lib")) {
    if (entry.path().extension() == ".dist-info") fs::remove(entry.path() / "direct_url.json");
  }
}

void install_with_uv(const BuildSpec& spec, const fs::path& folder, const fs::path& tools,
                     const RoomCheck& need_room) {
  need_room(2);
  const std::string uv = find_uv(tools);
  const Resolver resolver(uv, spec);
  const auto first = resolver.first_resolution();
  const std::string& python = first.first;
  std::string resolution = first.second;
  Strings packages = spec.packages;
  const auto add_if_there = [&](const std::string& package) {
    packages.push_back(package);
    Finished other = resolver.resolve(packages, python);
    if (other.succeeded) {
      resolution = std::move(other.output);
    } else {
      packages.pop_back();
    }
  };
  if (const std::optional<std::string> cpu = spec.gpu ? std::nullopt : cpu_variant(resolution))
    add_if_there(*cpu);
  add_if_there("numpy");  // torch does not ask for it, but its collectives of objects need it
  if (mentions(resolution, "paddlepaddle")) add_if_there("setuptools");  // nor does Paddle, which imports it
  if (mentions(resolution, "nvidia-")) need_room(10);

  spec.run_or_throw(
      {uv, "venv", "--no-project", "--python", interpreter_for(uv, python, tools), folder.string()}, "uv");
  pip_install(uv, spec, folder, packages);
}

Resolution resolve_with_uv(const BuildSpec& spec, const fs::path& tools) {
  const auto [python, pinned] = Resolver(find_uv(tools), spec).first_resolution();
  Resolution resolution{python};
  for (const std::string& line : split(pinned, '\n')) {
    if (mentions(line, "==") && spec.names(package_of(line))) resolution.versions.push_back(line);
  }
  return resolution;
}

// uv cannot list an index, and pip can.
Strings versions_on_index(const BuildSpec& spec, const fs::path& tools) {
  Strings command = {tools_python(tools),
                     "-m",
                     "pip",
                     "index",
                     "versions",
                     "--ignore-requires-python",
                     "--disable-pip-version-check",
                     spec.packages.at(0)};
  command.insert(command.end(), spec.options.begin(), spec.options.end());
  const Finished finished = spec.urls.run_installer(command);
  for (const std::string& line : split(finished.output, '\n')) {
    if (!line.starts_with("Available versions:")) continue;
    Strings versions = split(split(line, ':')[1], ',');
    for (std::string& version : versions) version = last_line(version);
    return versions;
  }
  throw RunError("cannot list the versions of " + spec.text() +
                 (finished.succeeded ? "" : "; pip says: " + finished.output));
}

void add_wheels(const BuildSpec& spec, const fs::path& folder, const fs::path& tools) {
  pip_install(find_uv(tools), spec, folder, spec.wheels);
}

}  // namespace rankdiff
