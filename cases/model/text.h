// Reading and writing the short strings that ids, flags and messages are made of.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankdiff {

using Strings = std::vector<std::string>;

// Keeps empty parts, so there is always at least one.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
bool contains(const Strings& strings, std::string_view wanted);
void add_once(Strings& strings, const std::string& text);

std::string lower_case(std::string text);

// Each in lower case and by itself, whatever commas and spaces stood between them.
Strings words_in(const Strings& texts);

// Quoted, so that a POSIX shell takes it as one word.
std::string shell_word(std::string_view text);

// Nothing unless the whole text is a decimal integer.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Whether the text holds the pattern, in which * stands for anything.
bool mentions(std::string_view text, std::string_view pattern);

// Every line that is not empty, moved right by this many spaces.
std::string indented(std::string_view text, std::size_t spaces);

// The last line that is not blank, trimmed.
std::string last_line(std::string_view text);

// Control characters and bytes that are not UTF-8 written as escapes, so that foreign text stays on one line,
// is valid in any format and cannot steer a terminal.
std::string one_line(std::string_view text);

// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

// "did you mean 'x'?" if one choice is close to the word, and else the list of choices.
std::string hint(std::string_view word, const Strings& choices);

// FNV-1a. Inputs and shards are derived from it, so it can never change.
std::uint64_t stable_hash(std::string_view text);

}  // namespace rankdiff
