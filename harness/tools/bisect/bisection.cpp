#include "harness/tools/bisect/bisection.h"

#include <fmt/core.h>

#include "cases/model/movement.h"
#include "cases/model/version.h"
#include "harness/exec/scheduling/case_runner.h"
#include "harness/tools/bisect/outcome.h"
#include "harness/tools/bisect/pin.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

class Bisection {
 public:
  Bisection(const Config& config, std::vector<Case> cases, std::vector<Candidate> candidates,
            std::string python, const BuildCache& cache)
      : config_(config),
        cache_(cache),
        python_(std::move(python)),
        cases_(std::move(cases)),
        candidates_(std::move(candidates)),
        builds_(candidates_.size()) {}

  ExitCode run(bool suggests_pin) {
    const Boundaries found =
        find_boundaries(candidates_.size(), [&](std::size_t index) { return test(index); });
    if (!found.tested_any) throw RunError("no build could be tested");
    Strings names;
    while (names.size() < candidates_.size()) names.push_back(name(names.size()));
    fmt::print("\n{}", outcome_in_words(found, names));
    if (found.last_good && found.first_bad)
      note_other_python(builds_[*found.last_good], builds_[*found.first_bad]);
    if (const std::string specifiers = pin_round(found, versions());
        suggests_pin && found.first_bad && !package_.empty() && !specifiers.empty())
      fmt::print("  pin         {}{}\n", package_, specifiers);
    return exit_code_of(found, names.size());
  }

 private:
  [[nodiscard]] std::string name(std::size_t index) const {
    const std::string& own = candidates_[index].name;
    return one_line(!own.empty()                      ? own
                    : !builds_[index].version.empty() ? builds_[index].versions()
                                                      : fmt::format("build {}", index + 1));
  }

  // A name that is no version is the user's label, and then the build has to say.
  [[nodiscard]] std::string version(std::size_t index) const {
    const std::string& own = candidates_[index].name;
    return split(release_of(own) != Release{} ? own : builds_[index].version, '+')[0];
  }

  static void note_other_python(const Build& good, const Build& bad) {
    if (minor_release_of(good.python_version) == minor_release_of(bad.python_version)) return;
    fmt::print("  note        the two also differ in Python: {} and {}\n", one_line(good.python_version),
               one_line(bad.python_version));
  }

  [[nodiscard]] Strings versions() const {
    Strings all;
    while (all.size() < candidates_.size()) all.push_back(version(all.size()));
    return all;
  }

  Health test(std::size_t index) {
    Result worst{.status = Status::pass};
    try {
      candidates_[index].provide(python_, [&](const std::string& python) { worst = run_on(index, python); });
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      worst = {.status = Status::skipped,
               .symptom = without_values(error.what(),
                                         with_shared_settings(config_, candidates_[index].source).env)};
    }
    // Losing a feature is a regression. Not having it yet says nothing.
    const bool lost = worst.status == Status::unsupported && first_good_ < index;
    const Health health = worst.status == Status::pass       ? Health::good
                          : is_failure(worst.status) || lost ? Health::bad
                                                             : Health::untested;
    if (health == Health::good) first_good_ = std::min(first_good_, index);
    static const Strings words = {"good", "bad", "skipped"};
    fmt::print("{:<8}{}{}{}\n", words.at(static_cast<std::size_t>(health)), name(index),
               worst.symptom.empty() ? "" : "   ", one_line(worst.symptom));
    static_cast<void>(std::fflush(stdout));
    return health;
  }

  Result run_on(std::size_t index, const std::string& python) {
    BuildSource source = with_shared_settings(config_, candidates_[index].source);
    source.python = python;
    source.is_library = config_.builds.at(0).is_library;
    const Driver& driver = *drivers_for(config_, source).at(0);
    for (const Case& c : cases_) require_covered(c, {static_cast<const Coverage&>(driver)});
    package_ = driver.package;
    ForkServer server(driver, cache_.python_with_requirements(source), config_.code, source.env);
    builds_[index] = server.probe().build;
    const std::vector<KnownDefect> none;
    BuildContext context(server, config_.timeout, none);
    Result worst{.status = Status::pass};
    for (const Case& c : cases_) {
      for (const Cell& cell : plan_cells(config_, server.probe(), {c.world()})) {
        if (!cell.required) continue;
        if (!cell.skip_reason.empty()) throw RunError(cell.skip_reason);
        if (is_user_case(c.id()) && !server.probe().user_cases.contains(c.id()) &&
            server.probe().user_problem.empty())
          throw RunError(fmt::format("'{}' is none of your own cases", c.id()));
        Result result = CaseRunner(context, cell).run(c);
        if (!result.flaky.empty() && !is_failure(result.status))
          return {.status = Status::error, .symptom = "not repeatable; at first " + result.flaky};
        if (is_failure(result.status)) return result;
        if (result.status != Status::pass) {
          worst = std::move(result);
        } else if (is_user_case(c.id())) {
          const Result& oldest = oldest_passes_.try_emplace(c.id() + cell.backend, result).first->second;
          if (oldest.digest != result.digest && has_moved_too_far(oldest, result))
            return {.status = Status::mismatch, .symptom = movement_between(oldest, result).example};
        }
      }
    }
    return worst;
  }

  const Config& config_;
  const BuildCache& cache_;
  std::string python_;
  std::vector<Case> cases_;
  std::vector<Candidate> candidates_;
  std::vector<Build> builds_;  // of the candidates that were started
  std::string package_;
  std::map<std::string, Result> oldest_passes_;  // of the user's own cases; the search begins with the oldest
  std::size_t first_good_ = SIZE_MAX;
};

}  // namespace

ExitCode bisect(const Config& config, std::vector<Case> cases, std::vector<Candidate> candidates,
                const std::string& python, const BuildCache& cache, bool suggests_pin) {
  return Bisection(config, std::move(cases), std::move(candidates), python, cache).run(suggests_pin);
}

}  // namespace rankdiff
