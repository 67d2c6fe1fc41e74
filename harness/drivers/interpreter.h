// Running rankdiff's own Python files with a build's interpreter.
#pragma once

#include <map>

#include "cases/model/text.h"
#include "harness/drivers/driver.h"
#include "matrix/os/files.h"

namespace rankdiff {

void write_files(const fs::path& folder, const Files& files);

// "paddle" if the interpreter has that and no torch, and else "torch". It imports neither.
std::string framework_of(const std::string& python);

// The command that runs the file without writing into the build. Throws RunError if `python` is no program.
Strings python_command(const std::string& python, const fs::path& file);

// For `Driver::prepare`: the command of a fork server in Python.
Strings python_server(const Launch& launch, const Files& files, const char* entry);

}  // namespace rankdiff
