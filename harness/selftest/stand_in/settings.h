// What the stand-in pretends to be, from the variables that docs/gpu.md lists.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace stand_in {

// For a misuse that the real libraries would answer with undefined behaviour, and for a bad setting.
[[noreturn]] inline void give_up(const std::string& cause) {
  static_cast<void>(std::fprintf(stderr, "stand-in: %s\n", cause.c_str()));
  std::abort();
}

inline std::string text_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

inline long long number_of(const char* variable, long long fallback) {
  const std::string text = text_of(variable);
  if (text.empty()) return fallback;
  if (text.find_first_not_of("0123456789") != std::string::npos)
    give_up(std::string(variable) + " must be a whole number, not '" + text + "'");
  return std::strtoll(text.c_str(), nullptr, 10);
}

// Appends a line to the log that all processes share, if there is one.
inline void record(const std::string& event) {
  const int log = ::open(text_of("STAND_IN_LOG").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  if (log < 0) return;
  ::dprintf(log, "%s\n", event.c_str());
  ::close(log);
}

}  // namespace stand_in
