#include "harness/session/public_text.h"

#include <unistd.h>

#include <regex>

#include "matrix/builds/secret_urls.h"
#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

constexpr std::size_t kShortestSecret = 6;
constexpr std::size_t kLongestPublicLine = 2000;  // std::regex recurses for each letter

std::string without_secrets(std::string text) {
  static const std::regex secret("token|secret|passw|credential|auth|(^|_)key", std::regex::icase);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string setting = *entry;
    const std::string name = split(setting, '=')[0];
    const std::string value = setting.substr(std::min(name.size() + 1, setting.size()));
    if (value.size() < kShortestSecret || !std::regex_search(name, secret)) continue;
    const std::string mask = "$" + name;
    for (std::size_t at = text.find(value); at != std::string::npos; at = text.find(value, at + mask.size()))
      text.replace(at, value.size(), mask);
  }
  return text;
}

}  // namespace

std::string public_text(const std::string& text) {
  // In quotes, the name of a folder may hold spaces.
  static const std::regex quoted(R"re((["'])/([^"']*/(site|dist)-packages/|[^"']*/))re");
  static const std::regex bare(R"re((^|[\s(=\[,`]|file://)/(\S*/(site|dist)-packages/|[^\s"'<>]*/))re");
  Strings lines = split(without_secrets(text), '\n');
  for (std::string& line : lines) {
    line = std::regex_replace(clipped(line, kLongestPublicLine), quoted, "$1");
    line = with_printable_urls(std::regex_replace(line, bare, "$1"));
  }
  return join(lines, "\n");
}

std::string public_script(const std::string& script) {
  static const std::regex folder(R"re(((run_path|dirname)\(["'])/.*/)re");
  Strings lines = split(without_secrets(script), '\n');
  for (std::string& line : lines) {
    if (mentions(line, "runpy.run_path(") || mentions(line, "os.path.dirname("))
      line = std::regex_replace(line, folder, "$1./");
  }
  return join(lines, "\n");
}

}  // namespace rankdiff
