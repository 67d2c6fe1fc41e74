#include "harness/drivers/python/text.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "matrix/config/config.h"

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
    const std::string target = target_of_preload(preload);
    if (target.starts_with('/')) {
      text += fmt::format("sys.path.append(os.path.dirname({0}))\npatch = runpy.run_path({0})\n",
                          path_literal(target));
    } else {
      text += fmt::format("patch = vars(importlib.import_module({}))\n", quoted(target));
    }
    if (target != preload) text += fmt::format("patch[{}]()\n", quoted(preload.substr(target.size() + 1)));
  }
  return text.empty() ? ""
                      : "\nsys.path.insert(0, os.getcwd())  # for the patches under test\n" + text + "\n";
}

std::string python_dtype_name(DType dtype) {
  static const Strings names = {
      "float64",         "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz",
      "float8_e5m2fnuz", "int64",   "int32",   "int16",    "int8",          "uint8",       "bool",
      "complex64",       "uint32",  "uint64"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string python_list(const Indices& numbers) { return "[" + spell_list(numbers, ", ") + "]"; }

}  // namespace rankdiff
