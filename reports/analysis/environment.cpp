#include "reports/analysis/environment.h"

#include <fmt/core.h>

namespace rankdiff {
namespace {

// By the name that `Result::package` has for it.
std::map<std::string, std::string> differences_by_package(const Build& before, const Build& after) {
  std::map<std::string, std::string> differences;
  if (before.python_version != after.python_version && !before.python_version.empty() &&
      !after.python_version.empty())
    differences["python"] = fmt::format("Python ({} and {})", before.python_version, after.python_version);
  for (const auto& [name, version] : after.dependencies) {
    const auto old = before.dependencies.find(name);
    if (old != before.dependencies.end() && old->second != version)
      differences[name] = fmt::format("{} ({} and {})", name, old->second, version);
  }
  return differences;
}

}  // namespace

Strings differences_between(const Build& before, const Build& after) {
  Strings texts;
  for (const auto& [name, text] : differences_by_package(before, after))
    texts.insert(name == "python" ? texts.begin() : texts.end(), text);
  return texts;
}

std::string evidence_against_environment(const Result& failure, const Build& before, const Build& after) {
  const std::map<std::string, std::string> differences = differences_by_package(before, after);
  if (differences.contains(failure.package))
    return "the environment: the exception comes from " + differences.at(failure.package);
  const bool is_same_framework = before.versions() == after.versions() && before.commit == after.commit &&
                                 before.loaded_code == after.loaded_code;
  if (differences.empty() || !is_same_framework) return "";
  return fmt::format("the environment: both builds are {}, and differ in {}", after.versions(),
                     join(differences_between(before, after), ", "));
}

}  // namespace rankdiff
