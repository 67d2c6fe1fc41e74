#include "harness/session/machine.h"

#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <sys/utsname.h>

#include <fstream>

#include "cases/model/text.h"

namespace rankdiff {
namespace {

std::string field_of(const char* path, const char* key, char separator) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::erase(line, '"');
    if (line.starts_with(key)) return last_line(line.substr(line.find(separator) + 1));
  }
  return "unknown";
}

}  // namespace

std::map<std::string, std::string> describe_machine() {
  utsname system{};
  ::uname(&system);
  return {{"OS", fmt::format("{} ({})", field_of("/etc/os-release", "PRETTY_NAME", '='), system.machine)},
          {"Libc version", fmt::format("glibc-{}", ::gnu_get_libc_version())},
          {"CPU", field_of("/proc/cpuinfo", "model name", ':')}};
}

}  // namespace rankdiff
