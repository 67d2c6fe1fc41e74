#include "harness/drivers/interpreter.h"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

std::string interpreter_path(const std::string& python) {
  if (python.find('/') == std::string::npos) {
    if (const std::optional<fs::path> found = find_program(python)) return found->string();
    throw RunError("there is no such program on PATH");
  }
  if (!fs::exists(python)) throw RunError("there is no such file");
  if (fs::is_directory(python))
    throw RunError("it is a folder; name the interpreter, such as bin/python in it");
  if (::access(python.c_str(), X_OK) != 0) throw RunError("it is not executable");
  return python;
}

}  // namespace

void write_files(const fs::path& folder, const Files& files) {
  for (const auto& [name, text] : files) {
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, text);
  }
}

Strings python_command(const std::string& python, const fs::path& file) {
  // -u keeps what a rank printed before it crashed.
  return {interpreter_path(python), "-B", "-u", file.string()};
}

std::string framework_of(const std::string& python) {
  constexpr const char* kQuestion =
      "import importlib.util as u, sys; sys.path = [p for p in sys.path if p]; "
      "print(bool(u.find_spec('paddle') and not u.find_spec('torch')))";
  static std::map<std::string, std::string> known;  // one thread asks at a time
  if (known.contains(python)) return known[python];
  try {
    return known[python] =
               last_line(run_to_end({interpreter_path(python), "-B", "-c", kQuestion}).output) == "True"
                   ? "paddle"
                   : "torch";
  } catch (const RunError&) {
    return "torch";  // starting it will say what is wrong
  }
}

Strings python_server(const Launch& launch, const Files& files, const char* entry) {
  write_files(launch.folder, files);
  Strings command = python_command(launch.location, launch.folder / entry);
  for (const auto& [role, specs] : {std::pair{"preload=", launch.code.preloads},
                                    {"patch=", launch.code.patches},
                                    {"cases=", launch.code.cases}}) {
    for (const std::string& spec : specs) command.push_back(role + spec);
  }
  for (const auto& [name, run, world, timeout, folder] : launch.code.commands)
    command.push_back("command=" + nlohmann::json::array({name, run, world, timeout, folder}).dump());
  return command;
}

}  // namespace rankdiff
