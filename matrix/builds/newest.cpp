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

std::string newest_of(Strings versions, bool nightly, bool takes_index, bool gpu) {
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
  // The local part, as in 2.14.0+build7, is pinned too: a rebuild may change nothing else. pip lists the
  // greatest first, and the first of equals wins.
  return std::ranges::max(versions, {}, [&](const std::string& version) {
    return std::pair(order_of_version(version), mentions(version, "+cpu") != gpu);
  });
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
      source.urls = spec.urls;
      if (nightly && !source.conda) source.options.emplace_back("--pre");
      try {
        requirement = name + "==" + newest_of(versions_of(source), nightly, !spec.conda, spec.gpu);
      } catch (const RunError& error) {
        throw RunError(fmt::format("cannot resolve {}: {}", requirement, error.what()));
      }
    }
  }
  return spec;
}

}  // namespace rankdiff
