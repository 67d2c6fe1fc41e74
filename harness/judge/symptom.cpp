#include "harness/judge/symptom.h"

#include <regex>

#include "cases/model/text.h"

namespace rankdiff {

namespace {

// Brackets hold shapes, placements, tensors and source locations. One that is never closed runs to the end.
std::string without_bracketed(std::string_view line) {
  std::string kept;
  int depth = 0;
  for (const char letter : line) {
    if (letter == '(' || letter == '[') {
      if (depth++ == 0) kept += "(...)";
    } else if (depth > 0) {
      depth -= letter == ')' || letter == ']' ? 1 : 0;
    } else {
      kept += letter;
    }
  }
  return kept;
}

}  // namespace

std::string symptom_of(std::string_view message) {
  constexpr std::size_t kLongest = 160;
  static const std::regex number(R"(-?\b(0x[0-9a-f]+|\d+(\.\d+)*)\b)");
  const std::string line = without_bracketed(message.substr(0, message.find('\n'))).substr(0, 2 * kLongest);
  return one_line(last_line(std::regex_replace(line, number, "N").substr(0, kLongest)));
}

std::string symptom_of_crash(std::string_view ending, std::string_view output) {
  constexpr std::string_view kUncaught = "what():";
  const std::size_t what = output.find(kUncaught);
  const std::string how = "a rank " + std::string(ending);
  return what == std::string_view::npos ? how
                                        : how + ": " + symptom_of(output.substr(what + kUncaught.size()));
}

std::string innermost_frame(std::string_view output) {
  static const std::regex frame(R"re(File "(?:.*/)?([^/]*)", line (\d+) in (.*))re");
  const std::size_t start = output.rfind("(most recent call first):\n", output.rfind("<module>"));
  if (start == std::string_view::npos) return "";
  const std::string line = split(output.substr(start), '\n')[1];
  std::smatch parts;
  return std::regex_search(line, parts, frame) ? parts.format("$3 ($1:$2)") : "";
}

}  // namespace rankdiff
