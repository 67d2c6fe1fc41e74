#include "harness/drivers/python/text.h"

#include <fmt/core.h>

namespace rankdiff {

std::string quoted(const std::string& text) {
  std::string escaped;
  for (const char letter : text)
    escaped.append(letter == '"' || letter == '\\' ? 1 : 0, '\\').push_back(letter);
  return "\"" + one_line(escaped) + "\"";
}

std::string preload_lines(const Strings& preloads) {
  std::string text;
  for (const std::string& preload : preloads) {
    const std::size_t colon = preload.rfind(':');
    const bool calls = colon != std::string::npos && preload.find_first_of("./", colon) == std::string::npos;
    const std::string target = preload.substr(0, calls ? colon : std::string::npos);
    if (target.starts_with('/')) {
      text +=
          fmt::format("sys.path.append(os.path.dirname({0}))\npatch = runpy.run_path({0})\n", quoted(target));
    } else {
      text += fmt::format("patch = vars(importlib.import_module({}))\n", quoted(target));
    }
    if (calls) text += fmt::format("patch[{}]()\n", quoted(preload.substr(colon + 1)));
  }
  return text.empty() ? ""
                      : "\nsys.path.insert(0, os.getcwd())  # for the patches under test\n" + text + "\n";
}

}  // namespace rankdiff
