#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "cases/model/version.h"
#include "matrix/builds/installers.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostJson = 1 << 28;

Strings micromamba(const char* verb, const Strings& arguments) {
  const std::optional<fs::path> found = find_program("micromamba");
  if (!found)
    throw RunError("micromamba is not on PATH; install it, or name a wheel build such as torch==2.13.0");
  Strings command = {found->string(), verb, "--override-channels", "--channel", "conda-forge"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

// The solver picks a Python that the build supports, unless the spec names one.
Strings command_to_create(const BuildSpec& spec, const fs::path& folder) {
  Strings command = micromamba("create", {"--yes", "--quiet", "--prefix", folder.string()});
  command.insert(command.end(), spec.packages.begin(), spec.packages.end());
  command.push_back(spec.python.empty() ? "python" : "python=" + spec.python);

  // The CPU variant is asked for only if the channel has it.
  const auto is_torch = [](const std::string& package) { return package_of(package) == "pytorch"; };
  if (std::ranges::any_of(spec.packages, is_torch)) {
    Strings trial = command;
    trial.insert(trial.end(), {"--dry-run", spec.gpu ? "pytorch=*=cuda*" : "pytorch=*=cpu*"});
    if (spec.urls.run_installer(trial).succeeded) {
      command.push_back(trial.back());
    } else if (spec.gpu) {
      throw RunError(fmt::format(
          "micromamba finds no CUDA build of '{}' for this machine; if the GPUs are on other machines, "
          "set CONDA_OVERRIDE_CUDA to their version of CUDA, such as 12.9",
          join(spec.packages, " ")));
    }
  }
  return command;
}

}  // namespace

Strings versions_in_conda(const BuildSpec& spec) {
  const std::string found =
      spec.run_or_throw(micromamba("search", {"--json", spec.packages.at(0)}), "micromamba", kMostJson);
  Strings versions;
  for (const std::string& line : split(found, '\n')) {
    const Strings parts = split(line, '"');
    if (parts.size() > 3 && parts[1] == "version" && !contains(versions, parts[3]))
      versions.push_back(parts[3]);
  }
  return versions;
}

Resolution resolve_with_conda(const BuildSpec& spec) {
  const TemporaryFolder scratch;
  Strings command = command_to_create(spec, scratch.path() / "build");
  command.insert(command.end(), {"--dry-run", "--json"});
  const std::string said = spec.run_or_throw(command, "micromamba", kMostJson);
  const std::size_t start = std::min(said.find("{\n"), said.size());  // warnings may come before and after
  auto plan = nlohmann::json::parse(said.substr(start, said.rfind('}') + 1 - start), nullptr, false);
  if (!plan.is_object() || !plan.value("success", false)) throw RunError("micromamba finds no solution");
  Resolution resolution;
  for (const nlohmann::json& package : plan["actions"]["LINK"]) {
    const std::string name = package.at("name");
    const std::string version = package.at("version");
    if (name == "python") resolution.python = minor_release_of(version);
    if (!spec.names(name)) continue;
    // A CUDA build is no stand-in for a CPU one, nor the other way round.
    const bool has_cuda = package.value("build", "").starts_with("cuda");
    resolution.versions.push_back(join({name, version, has_cuda ? "cuda" : ""}, " "));
  }
  std::ranges::sort(resolution.versions);
  return resolution;
}

void install_with_conda(const BuildSpec& spec, const fs::path& folder, const RoomCheck& need_room) {
  const Strings command = command_to_create(spec, folder);
  need_room(spec.gpu ? 12 : 4);
  spec.run_or_throw(command, "micromamba");
}

void install_python_with_conda(const std::string& python, const fs::path& folder) {
  const BuildSpec spec{.conda = true, .python = python};
  spec.run_or_throw(command_to_create(spec, folder), "micromamba");
}

}  // namespace rankdiff
