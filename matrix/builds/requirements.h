// The packages that a project wants beside the framework, as the config names them. Only uv parses them.
#pragma once

#include <map>

#include "cases/model/text.h"
#include "matrix/os/files.h"

namespace rankdiff {

struct Requirements {
  fs::path base;  // the absolute path of the folder at which "-e ." and other relative paths start
  Strings files;  // absolute paths of requirements files, or of a pyproject.toml
  Strings lines;  // as in such a file. They may hold tokens, and so are never printed.

  [[nodiscard]] bool empty() const { return files.empty() && lines.empty(); }
};

// Each entry is a file, or a line of one. Throws UsageError if a file is not there.
Requirements parse_requirements(const Strings& entries, const fs::path& base);

// The contents of the files, and of those that they lead to: by -r or -c, as a wheel, or as the description
// of a project in a folder. It may hold more files than uv reads.
std::map<fs::path, std::string> files_behind(const Requirements& requirements);

// The words of the lines and of the requirements files among `files`, without comments.
Strings words_of_requirements(const Requirements& requirements, const std::map<fs::path, std::string>& files);

}  // namespace rankdiff
