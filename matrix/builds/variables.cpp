#include "matrix/builds/variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "cases/model/error.h"
#include "cases/model/text.h"

namespace rankdiff {
namespace {

bool could_be_secret(const std::string& name, const std::string& value) {
  return value.size() >= 10 || (value.size() >= 4 && names_a_secret(name));
}

}  // namespace

bool names_a_secret(const std::string& name) {
  static const Strings signs = {"token", "key", "secret", "pass", "auth", "credential"};
  return std::ranges::any_of(signs,
                             [&](const std::string& sign) { return mentions(lower_case(name), sign); });
}

void check_variable(const std::string& name, const std::string& value) {
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
      !std::ranges::all_of(name, fits)) {
    throw UsageError(fmt::format(
        "'{}{}' in 'env' is no variable's name; use letters, digits and _, and begin with no digit",
        one_line(split(name, '=')[0]), mentions(name, "=") ? "=..." : ""));
  }
  if (contains({"RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"}, name))
    throw UsageError(
        fmt::format("rankdiff sets {} on each rank, as torchrun does; take it out of 'env'", name));
  if (value.find('\0') != std::string::npos)
    throw UsageError(fmt::format("{} in 'env' holds a NUL character, which no variable can", name));
}

std::string without_values(std::string text, const Variables& variables) {
  // The longest first, since one value may hold another.
  std::multimap<std::size_t, std::string, std::greater<>> names;
  for (const auto& [name, value] : variables) {
    if (could_be_secret(name, value)) names.emplace(value.size(), name);
  }
  for (const auto& [size, name] : names) {
    const std::string& value = variables.at(name);
    for (std::size_t at = text.find(value); at != std::string::npos;
         at = text.find(value, at + name.size() + 1))
      text.replace(at, size, "$" + name);
  }
  return text;
}

}  // namespace rankdiff
