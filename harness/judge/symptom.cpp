#include "harness/judge/symptom.h"

#include <algorithm>
#include <map>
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

// A framework's own handler may fault in turn, by chance. Python's has by then named the first signal.
std::string first_ending(std::string_view ending, std::string_view output) {
  constexpr std::string_view kFatal = "Fatal Python error: ";
  static const std::map<std::string_view, std::string_view> endings = {
      {"Aborted", "was killed by SIGABRT"},
      {"Bus error", "was killed by SIGBUS"},
      {"Floating point exception", "was killed by SIGFPE"},
      {"Floating-point exception", "was killed by SIGFPE"},
      {"Illegal instruction", "was killed by SIGILL"},
      {"Segmentation fault", "was killed by SIGSEGV"}};
  const bool faulted =
      std::ranges::any_of(endings, [&](const auto& entry) { return entry.second == ending; });
  const std::size_t fatal = output.find(kFatal);
  if (!faulted || fatal == std::string_view::npos) return std::string(ending);
  output.remove_prefix(fatal + kFatal.size());
  const auto first = endings.find(output.substr(0, output.find('\n')));
  return std::string(first == endings.end() ? ending : first->second);
}

}  // namespace

std::string symptom_of(std::string_view message) {
  constexpr std::size_t kLongest = 160;
  static const std::regex number(R"(-?\b(0x[0-9a-f]+|\d+(\.\d+)*)\b)");
  static const std::regex symbolic_size(R"((\d+\*)?\bs\d+(\*\*?s?\d+)*\b)");  // as 2*s69**2*s98
  const std::string line = without_bracketed(message.substr(0, message.find('\n'))).substr(0, 2 * kLongest);
  const std::string general = std::regex_replace(std::regex_replace(line, symbolic_size, "N"), number, "N");
  return one_line(last_line(general.substr(0, kLongest)));
}

std::string symptom_of_crash(std::string_view ending, std::string_view output) {
  constexpr std::string_view kUncaught = "what():";
  const std::size_t what = output.find(kUncaught);
  const std::string how = "a rank " + first_ending(ending, output);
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
