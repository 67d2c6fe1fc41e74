#include "matrix/builds/newest.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"
#include "cases/model/version.h"

namespace rankdiff {
namespace {

bool is_following(const std::string& requirement) {
  return requirement.ends_with("@latest") || requirement.ends_with("@nightly");
}

std::string newest_of(Strings versions, bool nightly, bool takes_index) {
  std::erase_if(versions, [&](const std::string& version) {
    const std::string number = split(version, '+')[0];
    return nightly ? !mentions(number, "dev") : number.find_first_of("abcd") != std::string::npos;
  });
  if (versions.empty()) {
    throw RunError(
        !nightly      ? "its source has no final release"
        : takes_index ? "its source has no nightly; name the index of nightlies with --index-url, in the spec"
                      : "its source has no nightly, and only a build without conda: can name another");
  }
  // The installer picks the variant, such as +cpu.
  return split(std::ranges::max(versions, {}, [](const std::string& text) { return order_of_version(text); }),
               '+')[0];
}

}  // namespace

bool follows_its_source(const BuildSpec& spec) {
  return std::ranges::any_of(spec.packages, is_following) || std::ranges::any_of(spec.wheels, is_following);
}

BuildSpec with_newest(BuildSpec spec, const std::function<Strings(const BuildSpec&)>& versions_of) {
  for (Strings* requirements : {&spec.packages, &spec.wheels}) {
    for (std::string& requirement : *requirements) {
      if (!is_following(requirement)) continue;
      const bool nightly = requirement.ends_with("@nightly");
      const std::string name = package_of(requirement);
      BuildSpec source{spec.conda && requirements == &spec.packages, {split(name, '[')[0]}, spec.options};
      if (nightly && !source.conda) source.options.emplace_back("--pre");
      try {
        requirement = name + "==" + newest_of(versions_of(source), nightly, !spec.conda);
      } catch (const RunError& error) {
        throw RunError(fmt::format("cannot resolve {}: {}", requirement, error.what()));
      }
    }
  }
  return spec;
}

}  // namespace rankdiff
