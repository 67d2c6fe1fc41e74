#include "matrix/config/project.h"

#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <regex>
#include <set>

#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestLine = 300;  // std::regex recurses on each character

bool is_foreign(const fs::path& folder) {
  const std::string name = folder.filename().string();
  std::error_code unreadable;
  return name.starts_with('.') ||
         contains({"build", "dist", "node_modules", "site-packages", "rankdiff-runs"}, name) ||
         fs::exists(folder / "pyvenv.cfg", unreadable) || fs::exists(folder / "conda-meta", unreadable);
}

Strings lines_of(const fs::path& file) {
  if (::access(file.c_str(), R_OK) != 0) return {};
  Strings lines = split(read_file(file), '\n');
  for (std::string& line : lines) line.resize(std::min(line.size(), kLongestLine));
  return lines;
}

void look_at_file(const fs::path& file, const std::string& name, Project& project) {
  static const std::regex import(R"((?:^|[^\w.])(?:import (torch\w*)\b|from (torch\w*)[\w.]* import))");
  static const std::regex patch(
      R"(^\s*(?:(?:torch|dist)(?:\.\w+)*\.[a-z_]\w* = [a-z_]\w*\s*(?:#.*)?$|setattr\(torch|[A-Z_]\w*\.(?:forward|backward) = ))");
  std::set<std::string> imported;
  bool patches = false;
  for (const std::string& line : lines_of(file)) {
    std::smatch found;
    if (mentions(line, "torch") && std::regex_search(line, found, import))
      imported.insert(found.str(1) + found.str(2));
    patches = patches || (!imported.empty() && line.find_first_of("=(") != std::string::npos &&
                          std::regex_search(line, patch));
    if ((line.starts_with("@rankdiff.case") || line.starts_with("@rankdiff.parity")) &&
        !contains(project.user_cases, name))
      project.user_cases.push_back(name);
  }
  if (!imported.contains("torch") && !imported.contains("torchao")) return;
  project.uses_torchao = project.uses_torchao || imported.contains("torchao");
  const std::string top = split(name, '/')[0];
  if (!contains(project.sources, top)) project.sources.push_back(top);
  if (patches) project.patches.push_back(name);
}

bool has_torch(const fs::path& environment) {
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(environment / "lib", absent)) {
    if (fs::exists(entry.path() / "site-packages/torch/version.py", absent))
      return fs::exists(environment / "bin/python");
  }
  return false;
}

std::string python_in(const fs::path& folder) {
  for (const char* name : {".venv", "venv", "env"}) {
    if (has_torch(folder / name)) return std::string(name) + "/bin/python";
  }
  for (const std::string& active : {variable("VIRTUAL_ENV"), variable("CONDA_PREFIX")}) {
    if (!active.empty() && has_torch(active)) return active + "/bin/python";
  }
  return "";
}

std::string locked_version_in(const fs::path& lock) {
  static const std::regex version(R"(^version = "(\d+\.\d+\.\d+))");
  const Strings lines = lines_of(lock);
  for (std::size_t i = 1; i < lines.size(); ++i) {
    std::smatch found;
    if (lines[i - 1].starts_with(R"(name = "torch")") && std::regex_search(lines[i], found, version))
      return found[1];
  }
  return "";
}

// A lower bound is no pin: the project may never have run on that release.
std::string pin_in(const fs::path& folder) {
  static const std::regex pin(
      R"(^[^#]*(?:^|["'\s])torch(?:\[\w+\])?\s*(?:==|~=(?=\s*\d+\.\d+\.))\s*(\d+\.\d+(?:\.\d+)?))");
  for (const char* name : {"uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"}) {
    if (std::string version = locked_version_in(folder / name); !version.empty()) return version;
  }
  for (const char* name : {"requirements.txt", "pyproject.toml", "setup.cfg", "setup.py"}) {
    for (const std::string& line : lines_of(folder / name)) {
      if (std::smatch found; std::regex_search(line, found, pin)) return found[1];
    }
  }
  return "";
}

bool lists_dependencies(const fs::path& pyproject) {
  try {
    const toml::table table = toml::parse(read_file(pyproject));
    const toml::array* listed = table["project"]["dependencies"].as_array();
    const toml::array* dynamic = table["project"]["dynamic"].as_array();
    const auto is_dependencies = [](const toml::node& key) {
      return key.value<std::string>() == "dependencies";
    };
    return (listed != nullptr && !listed->empty()) ||
           (dynamic != nullptr && std::any_of(dynamic->begin(), dynamic->end(), is_dependencies));
  } catch (const std::runtime_error&) {
    return true;  // uv will say what is wrong with it
  }
}

// The config names the files and not what they hold, so that it follows their changes.
Strings requirements_in(const fs::path& folder) {
  Strings files;
  if (fs::is_regular_file(folder / "requirements.txt")) files.emplace_back("requirements.txt");
  if (fs::is_regular_file(folder / "pyproject.toml") && lists_dependencies(folder / "pyproject.toml"))
    files.emplace_back("pyproject.toml");
  return files;
}

}  // namespace

Project look_at(const fs::path& folder) {
  Project project{
      .python = python_in(folder), .pinned = pin_in(folder), .requirements = requirements_in(folder)};
  std::set<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied), end;
       entry != end; ++entry) {
    std::error_code broken_link;
    if (entry->is_directory(broken_link) && is_foreign(entry->path())) entry.disable_recursion_pending();
    if (entry->is_regular_file(broken_link) && entry->path().extension() == ".py")
      files.insert(entry->path());
  }
  for (const fs::path& file : files) look_at_file(file, file.lexically_relative(folder).string(), project);
  return project;
}

}  // namespace rankdiff
