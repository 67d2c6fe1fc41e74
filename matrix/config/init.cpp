// rankdiff init
#include <fmt/core.h>

#include "cases/model/error.h"
#include "matrix/config/project.h"

namespace rankdiff {

std::string write_first_config(const fs::path& folder) {
  if (!fs::is_directory(folder)) throw UsageError(fmt::format("there is no folder '{}'", folder.string()));
  const fs::path file = (folder / "rankdiff.toml").lexically_normal();
  if (fs::exists(fs::symlink_status(file)))
    throw UsageError(fmt::format("'{}' exists already; edit it, or move it away first", file.string()));
  const Project project = look_at(folder);
  write_file(file, config_for(project));
  std::string said = fmt::format("Wrote {}\n", file.string());
  if (project.sources.empty()) said += "No file here imports torch, so it has no sources to scan.\n";
  if (project.python.empty() && project.pinned.empty())
    said +=
        "Neither an environment with torch nor a pinned version was found; add the build that you trust.\n";
  if (!project.requirements.empty())
    said += fmt::format("Each build gets the packages of {}; see 'requirements'.\n",
                        join(project.requirements, " and "));
  if (!project.patches.empty())
    said += fmt::format("{} may patch torch; see 'patches'.\n", one_line(join(project.patches, ", ")));
  return said + "Next: rankdiff run\n";
}

}  // namespace rankdiff
