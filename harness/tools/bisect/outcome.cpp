#include "harness/tools/bisect/outcome.h"

#include <fmt/core.h>

namespace rankdiff {

std::string outcome_in_words(const Boundaries& found, const Strings& names) {
  // The change came with one of the builds after `before`, up to `after`.
  const auto one_of = [&](std::size_t before, std::size_t after) {
    return before + 1 == after ? names.at(after)
                               : fmt::format("one of {} to {}", names.at(before + 1), names.at(after));
  };
  const auto untested = [&](std::size_t before, std::size_t after) {
    const Strings between(names.begin() + before + 1, names.begin() + after);
    return between.empty()
               ? ""
               : fmt::format("  not checked {}, which could not be tested\n", join(between, ", "));
  };
  const std::string newest = untested(found.newest_tested, names.size());
  if (!found.first_bad || !found.last_bad) {
    return newest.empty() ? "No build that could be tested fails.\n"
                          : fmt::format("INCOMPLETE  no build up to {} fails\n{}",
                                        names.at(found.newest_tested), newest);
  }
  std::string text =
      found.last_good
          ? fmt::format("FIRST BAD   {}\n  last good   {}\n{}", one_of(*found.last_good, *found.first_bad),
                        names.at(*found.last_good), untested(*found.last_good, *found.first_bad))
          : fmt::format("ALREADY BAD {}, the oldest build that could be tested; start from an older one\n",
                        names.at(*found.first_bad));
  if (found.fixed) {
    text += fmt::format("  fixed in    {}\n{}", one_of(*found.last_bad, *found.fixed),
                        untested(*found.last_bad, *found.fixed));
  }
  return text + newest;
}

ExitCode exit_code_of(const Boundaries& found, std::size_t builds) {
  if (found.first_bad) return ExitCode::failures;
  return found.tested_any && found.newest_tested + 1 == builds ? ExitCode::ok : ExitCode::not_run;
}

}  // namespace rankdiff
