#include "cases/model/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

namespace rankdiff {
namespace {

// Each letter that is added, dropped, changed or swapped with its neighbour counts as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector rows(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      rows[i][j] = i == 0 || j == 0 ? i + j
                                    : std::min({rows[i - 1][j] + 1, rows[i][j - 1] + 1,
                                                rows[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        rows[i][j] = std::min(rows[i][j], rows[i - 2][j - 2] + 1);
    }
  }
  return rows.back().back();
}

// The bytes of the first character, or 0 if it is not UTF-8, or is one that steers the text around it.
std::size_t printable_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  const std::size_t length = std::countl_one(first);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7f >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if (next >> 6 != 2) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const auto within = [&](char32_t least, char32_t most) { return code >= least && code <= most; };
  const bool encodes = within(length == 2   ? 0xa0
                              : length == 3 ? 0x800
                                            : 0x10000,
                              0x10ffff) &&
                       !within(0xd800, 0xdfff) && !within(0xfffe, 0xffff);
  const bool breaks_or_reverses = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return encodes && !breaks_or_reverses ? length : 0;
}

}  // namespace

Strings split(std::string_view text, char separator) {
  Strings parts;
  for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

bool contains(const Strings& strings, std::string_view wanted) {
  return std::find(strings.begin(), strings.end(), wanted) != strings.end();
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool mentions(std::string_view text, std::string_view pattern) {
  for (const std::string& part : split(pattern, '*')) {
    const std::size_t found = text.find(part);
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + part.size());
  }
  return true;
}

std::string indented(std::string_view text, std::size_t spaces) {
  Strings lines = split(text, '\n');
  for (std::string& line : lines) line.insert(0, line.empty() ? 0 : spaces, ' ');
  return join(lines, "\n");
}

std::string last_line(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  text.remove_prefix(text.find_last_of("\r\n") + 1);
  return std::string(text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
}

std::string one_line(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    line += length > 0 ? std::string(text.substr(0, length))
                       : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return line;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string hint(std::string_view word, const Strings& choices) {
  const auto distance = [&](const std::string& choice) {
    return edit_distance(lower_case(std::string(word)), lower_case(choice));
  };
  const auto closest = std::ranges::min_element(choices, {}, distance);
  if (closest != choices.end() && (distance(*closest) <= std::min<std::size_t>(word.size() / 3, 2)))
    return fmt::format("did you mean '{}'?", *closest);
  return "use one of " + join(choices, ", ");
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

void add_once(Strings& strings, const std::string& text) {
  if (!contains(strings, text)) strings.push_back(text);
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return text;
}

std::string shell_word(std::string_view text) { return "'" + join(split(text, '\''), R"('\'')") + "'"; }

Strings words_in(const Strings& texts) {
  std::string text = lower_case(join(texts, " "));
  std::ranges::replace_if(
      text, [](char letter) { return std::string_view(",;\t\r\n").find(letter) != std::string_view::npos; },
      ' ');
  Strings words = split(text, ' ');
  std::erase(words, "");
  return words.empty() ? texts : words;  // so that an empty name is refused, and not taken for none
}

}  // namespace rankdiff
