#include <algorithm>

#include "cases/model/error.h"
#include "matrix/builds/installers.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

std::string find_micromamba() {
  const std::optional<fs::path> found = find_program("micromamba");
  if (!found)
    throw RunError("micromamba is not on PATH; install it, or name a wheel build such as torch==2.13.0");
  return found->string();
}

}  // namespace

Strings versions_in_conda(const BuildSpec& spec) {
  const std::string found = run_or_throw({find_micromamba(), "search", "--json", "--override-channels",
                                          "--channel", "conda-forge", spec.packages.at(0)},
                                         "micromamba", 1 << 28);
  Strings versions;
  for (const std::string& line : split(found, '\n')) {
    const Strings parts = split(line, '"');
    if (parts.size() > 3 && parts[1] == "version" && !contains(versions, parts[3]))
      versions.push_back(parts[3]);
  }
  return versions;
}

void install_with_conda(const BuildSpec& spec, const fs::path& folder, const RoomCheck& need_room) {
  const std::string micromamba = find_micromamba();
  need_room(spec.gpu ? 12 : 4);

  Strings command = {
      micromamba,  "create",     "--yes", "--quiet", "--prefix", folder.string(), "--override-channels",
      "--channel", "conda-forge"};
  command.insert(command.end(), spec.packages.begin(), spec.packages.end());
  command.push_back(spec.python.empty() ? "python" : "python=" + spec.python);

  // The solver picks a Python that the build supports. A variant is asked for only if the channel has it.
  const auto is_torch = [](const std::string& package) { return package_of(package) == "pytorch"; };
  if (std::ranges::any_of(spec.packages, is_torch)) {
    Strings trial = command;
    trial.insert(trial.end(), {"--dry-run", spec.gpu ? "pytorch=*=cuda*" : "pytorch=*=cpu*"});
    if (run_to_end(trial).succeeded) command.push_back(trial.back());
  }
  run_or_throw(command, "micromamba");
}

}  // namespace rankdiff
