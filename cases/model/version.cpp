#include "cases/model/version.h"

#include "cases/model/text.h"

namespace rankdiff {

Release release_of(std::string_view version) {
  const Strings parts = split(version.substr(0, version.find_first_not_of("0123456789.")), '.');
  Release release{};
  for (std::size_t i = 0; i < release.size() && i < parts.size(); ++i) {
    release.at(i) = parse_integer(parts[i]).value_or(0);
  }
  return release;
}

VersionOrder order_of_version(std::string_view version) {
  version = version.substr(0, version.find('+'));
  int stage = 0;
  for (const std::string_view mark : {"dev", "a", "b", "rc", "", "post"}) {
    const std::size_t found = mark.empty() ? std::string_view::npos : version.find(mark);
    if (found != std::string_view::npos)
      return {release_of(version), stage, release_of(version.substr(found + mark.size()))[0]};
    ++stage;
  }
  constexpr int kFinal = 4;
  return {release_of(version), kFinal, 0};
}

}  // namespace rankdiff
