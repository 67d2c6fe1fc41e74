#include "harness/drivers/python/text.h"

#include <fmt/core.h>

namespace rankdiff {
namespace {

// A file's name is bytes, which need not be text.
std::string path_literal(const std::string& path) {
  if (one_line(path) == path) return quoted(path);
  std::string bytes;
  for (const unsigned char letter : path) bytes += fmt::format("\\x{:02x}", letter);
  return "os.fsdecode(b\"" + bytes + "\")";
}

}  // namespace

std::string quoted(const std::string& text) {
  std::string escaped;
  for (const char letter : text)
    escaped.append(letter == '"' || letter == '\\' ? 1 : 0, '\\').push_back(letter);
  return "\"" + one_line(escaped) + "\"";
}

std::string opening_comment(const std::string& text) {
  std::string line = one_line(text);
  for (const char* declaration : {"coding:", "coding="}) {
    for (std::size_t at = line.find(declaration); at != std::string::npos; at = line.find(declaration))
      line.insert(at + std::string_view("coding").size(), " ");
  }
  return line;
}

std::string preload_lines(const Strings& preloads) {
  std::string text;
  for (const std::string& preload : preloads) {
    const std::size_t colon = preload.rfind(':');
    const bool calls = colon != std::string::npos && preload.find_first_of("./", colon) == std::string::npos;
    const std::string target = preload.substr(0, calls ? colon : std::string::npos);
    if (target.starts_with('/')) {
      text += fmt::format("sys.path.append(os.path.dirname({0}))\npatch = runpy.run_path({0})\n",
                          path_literal(target));
    } else {
      text += fmt::format("patch = vars(importlib.import_module({}))\n", quoted(target));
    }
    if (calls) text += fmt::format("patch[{}]()\n", quoted(preload.substr(colon + 1)));
  }
  return text.empty() ? ""
                      : "\nsys.path.insert(0, os.getcwd())  # for the patches under test\n" + text + "\n";
}

}  // namespace rankdiff
