// rankdiff init
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "matrix/config/project.h"

namespace rankdiff {

ExitCode init_command(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw UsageError(fmt::format("there is no folder '{}'", folder.string()));
  const fs::path file = (folder / "rankdiff.toml").lexically_normal();
  if (fs::exists(fs::symlink_status(file)))
    throw UsageError(fmt::format("'{}' exists already; edit it, or move it away first", file.string()));
  const Project project = look_at(folder);
  write_file(file, config_for(project));
  fmt::print("Wrote {}\n", file.string());
  if (project.sources.empty()) fmt::print("No file here imports torch, so it has no sources to scan.\n");
  if (project.python.empty() && project.pinned.empty())
    fmt::print(
        "Neither an environment with torch nor a pinned version was found; add the build that you trust.\n");
  if (!project.patches.empty())
    fmt::print("{} may patch torch; see 'patches'.\n", one_line(join(project.patches, ", ")));
  fmt::print("Next: rankdiff run\n");
  return ExitCode::ok;
}

}  // namespace rankdiff
