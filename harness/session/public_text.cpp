#include "harness/session/public_text.h"

#include <unistd.h>

#include <regex>

#include "matrix/builds/secret_urls.h"
#include "matrix/builds/variables.h"
#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

constexpr std::size_t kShortestSecret = 6;
constexpr std::size_t kLongestPublicLine = 2000;  // std::regex recurses for each letter

std::string without_secrets(const std::string& text) {
  Variables secrets;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string setting = *entry;
    const std::string name = split(setting, '=')[0];
    if (setting.size() > name.size() + kShortestSecret && names_a_secret(name))
      secrets.emplace(name, setting.substr(name.size() + 1));
  }
  return without_values(text, secrets);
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
