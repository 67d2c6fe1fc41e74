#include "reports/writers/markdown.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace rankdiff {

std::string printable(std::string_view text) {
  Strings lines = split(text, '\n');
  for (std::string& line : lines) {
    Strings parts = split(line, '\t');
    std::ranges::transform(parts, parts.begin(), one_line);
    line = join(parts, "\t");
  }
  return join(lines, "\n");
}

std::string markdown_text(std::string_view text) {
  const std::string line = " " + one_line(text) + " ";
  const auto is_word = [&](std::size_t i) { return std::isalnum(static_cast<unsigned char>(line[i])) != 0; };
  std::string escaped;
  for (std::size_t i = 1; i + 1 < line.size(); ++i) {
    const char letter = line[i];
    const bool begins_link = (letter == ':' && line[i + 1] == '/') || (letter == '.' && line[i - 1] == 'w');
    const bool emphasises = letter == '_' && !(is_word(i - 1) && is_word(i + 1));
    if (begins_link || emphasises || std::string_view("\\`*[]<>&|~#$").find(letter) != std::string_view::npos)
      escaped += '\\';
    escaped += letter;
    if (letter == '@') escaped += "&#8288;";  // no escape stops a mention or an address, but a joiner does
  }
  return escaped;
}

std::string fenced(std::string text, const char* language) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  if (!text.ends_with('\n')) text += '\n';
  return fmt::format("{0}{1}\n{2}{0}\n\n", fence, language, text);
}

std::string clipped(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && static_cast<unsigned char>(text[bytes]) >> 6 == 2) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

}  // namespace rankdiff
