// Running rankdiff's own Python files with a build's interpreter.
#pragma once

#include <map>

#include "cases/model/text.h"
#include "matrix/files.h"

namespace rankdiff {

using Files = std::map<std::string, std::string>;

void write_files(const fs::path& folder, const Files& files);

// The command that runs the file without writing into the build. Throws RunError if `python` is no program.
Strings python_command(const std::string& python, const fs::path& file);

}  // namespace rankdiff
