#include "harness/judge/symptom.h"

#include <regex>

#include "cases/model/text.h"

namespace rankdiff {

std::string symptom_of(std::string_view message) {
  constexpr std::size_t kLongest = 200;
  static const std::regex location(R"(\[[^\]]*\.(cc|cpp|h):\d+\] ?|"/[^"]*":\d+)");
  static const std::regex number(R"(-?\b(0x[0-9a-f]+|\d+(\.\d+)*)\b)");
  static const std::regex list(R"([\[(](N,? ?)*[\])])");
  std::string line(message.substr(0, std::min(message.find('\n'), 4 * kLongest)));
  line = std::regex_replace(line, location, "");
  line = std::regex_replace(line, number, "N");
  line = std::regex_replace(line, list, "[...]");
  return one_line(last_line(line.substr(0, kLongest)));
}

std::string symptom_of_crash(std::string_view ending, std::string_view output) {
  constexpr std::string_view kUncaught = "what():";
  const std::size_t what = output.find(kUncaught);
  const std::string how = "a rank " + std::string(ending);
  return what == std::string_view::npos ? how : how + ": " + symptom_of(output.substr(what + kUncaught.size()));
}

}  // namespace rankdiff
