// The config that `rankdiff init` writes.
#include <fmt/core.h>

#include <algorithm>

#include "matrix/config/project.h"

namespace rankdiff {
namespace {

std::string toml_string(const std::string& text) {
  std::string escaped;
  for (const unsigned char letter : text)
    escaped += letter < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\u{:04x}", letter)
                                                               : std::string(1, static_cast<char>(letter));
  return "\"" + escaped + "\"";
}

// With the example, and as a comment, if there are no values.
std::string toml_list(const char* key, Strings values, const char* example) {
  const bool given = !values.empty();
  if (!given) values = {example};
  std::ranges::transform(values, values.begin(), toml_string);
  return fmt::format("{}{} = [{}]", given ? "" : "# ", key, join(values, ", "));
}

}  // namespace

std::string config_for(const Project& project) {
  const std::string extra = project.uses_torchao ? " torchao" : "";
  const std::string trusted = !project.python.empty() ? "[[build]]\npython = " + toml_string(project.python)
                              : !project.pinned.empty()
                                  ? fmt::format("[[build]]\nspec = \"torch=={}{}\"", project.pinned, extra)
                                  : "# [[build]]\n# python = \".venv/bin/python\"";
  const std::string patches = toml_list("patches", project.patches, "mylib/patches.py:apply");
  return fmt::format(
      R"(# `rankdiff run` compares the builds below, and exits with 1 if the last one breaks something.
# Paths start at this file's folder.

# Code that is read, and never run, for what it takes from torch. `rankdiff scan` does only this.
{}

# Your patches to torch, as FILE, MODULE or either with :FUNCTION. They are imported, and each build runs with and
# without them.{}
{}

# Your own cases: functions with @rankdiff.case, whose results must keep their bits.
{}

# Packages to install beside torch in each build, or files that list them. They never change the torch under test.
{}

# Variables for the ranks.
# env = {{ HF_HUB_OFFLINE = "1" }}

# "smoke" takes about two minutes a build, and "nightly" about ten.
tier = "smoke"

# The build that you trust.
{}

# The build that you want to move to. @latest looks for the newest release on each run, and "torch==VERSION" stays.
# With micromamba, "conda:pytorch@latest" is a far smaller download.
[[build]]
spec = "torch@latest{}"
)",
      toml_list("sources", project.sources, "mylib"),
      project.patches.empty()
          ? ""
          : " These files seem to hold some; add the function that applies them, if there is one.",
      project.patches.empty() ? patches : "# " + patches,
      toml_list("user_cases", project.user_cases, "rankdiff_cases.py"),
      toml_list("requirements", project.requirements, "transformers"), trusted,
      project.uses_torchao ? " torchao@latest" : "");
}

}  // namespace rankdiff
