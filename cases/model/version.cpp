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

}  // namespace rankdiff
