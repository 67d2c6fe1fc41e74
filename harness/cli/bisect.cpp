// rankdiff bisect
#include <fmt/core.h>

#include "cases/catalog.h"
#include "cases/model/version.h"
#include "harness/bisect/candidates.h"
#include "harness/bisect/search.h"
#include "harness/cli/commands.h"
#include "harness/runner/case_runner.h"
#include "matrix/interrupt.h"

namespace rankdiff {
namespace {

class Bisection {
 public:
  Bisection(const Config& config, std::vector<Case> cases, std::vector<Candidate> candidates)
      : config_(config),
        cases_(std::move(cases)),
        candidates_(std::move(candidates)),
        builds_(candidates_.size()) {}

  // `package` is what a pin would name; commits have none.
  ExitCode run(const std::string& package) {
    tell("bisecting " + counted(candidates_.size(), "build"));
    const Boundaries found =
        find_boundaries(candidates_.size(), [&](std::size_t index) { return test(index); });
    if (!found.tested_any) throw RunError("no build could be tested");
    if (!found.first_bad || !found.last_bad) {
      fmt::print("\nNo build that could be tested fails.\n");
      return ExitCode::ok;
    }
    if (found.last_good) {
      fmt::print("\nFIRST BAD   {}\n  last good   {}\n", name(*found.first_bad), name(*found.last_good));
      note_gap("or earlier", *found.last_good, *found.first_bad);
    } else {
      fmt::print("\nALREADY BAD {}, the oldest build that could be tested; start from an older one\n",
                 name(*found.first_bad));
    }
    if (found.fixed) {
      fmt::print("  fixed in    {}\n", name(*found.fixed));
      note_gap("or earlier", *found.last_bad, *found.fixed);
    }
    if (const std::string specifiers = pin(found);
        !package.empty() && !specifiers.empty() && versions_ascend())
      fmt::print("  pin         {}{}\n", package, specifiers);
    return ExitCode::failures;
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

  void note_gap(const char* label, std::size_t low, std::size_t high) const {
    Strings names;
    for (std::size_t index = low + 1; index < high; ++index) names.push_back(name(index));
    if (!names.empty()) fmt::print("  {:<11} {}, which could not be tested\n", label, join(names, ", "));
  }

  // Otherwise the version is not what tells the builds apart.
  [[nodiscard]] bool versions_ascend() const {
    std::vector<VersionOrder> orders;
    for (std::size_t index = 0; index < candidates_.size(); ++index) {
      if (!version(index).empty()) orders.push_back(order_of_version(version(index)));
    }
    return std::adjacent_find(orders.begin(), orders.end(), std::greater_equal<>()) == orders.end();
  }

  // Leaves out every build that is bad, or that could not be shown to be good.
  [[nodiscard]] std::string pin(const Boundaries& found) const {
    const std::size_t first = found.last_good ? *found.last_good + 1 : 0;
    if (!found.last_good) return found.fixed ? ">=" + version(*found.fixed) : "";
    if (!found.fixed) return version(first).empty() ? "<=" + version(*found.last_good) : "<" + version(first);
    if (*found.fixed - first > 4) return ">=" + version(*found.fixed);
    Strings excluded;
    for (std::size_t index = first; index < *found.fixed; ++index) {
      if (!version(index).empty()) excluded.push_back("!=" + version(index));
    }
    return join(excluded, ",");
  }

  Health test(std::size_t index) {
    Result worst{.status = Status::pass};
    try {
      candidates_[index].provide([&](const std::string& python) { worst = run_on(index, python); });
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      worst = {.status = Status::skipped, .symptom = error.what()};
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
    const BuildSource source{.python = python, .is_library = config_.builds.at(0).is_library};
    ForkServer server(*drivers_for(config_, source).at(0), python, config_.code);
    builds_[index] = server.probe().build;
    const std::vector<KnownDefect> none;
    BuildContext context(server, config_.timeout, none);
    Result worst{.status = Status::pass};
    for (const Case& c : cases_) {
      for (const Cell& cell : plan_cells(config_, server.probe(), {c.world()})) {
        if (!cell.required) continue;
        if (!cell.skip_reason.empty()) throw RunError(cell.skip_reason);
        Result result = CaseRunner(context, cell).run(c);
        if (!result.flaky.empty() && !is_failure(result.status))
          return {.status = Status::error, .symptom = "not repeatable; at first " + result.flaky};
        if (is_failure(result.status)) return result;
        if (result.status != Status::pass) worst = std::move(result);
      }
    }
    return worst;
  }

  const Config& config_;
  std::vector<Case> cases_;
  std::vector<Candidate> candidates_;
  std::vector<Build> builds_;  // of the candidates that were started
  std::size_t first_good_ = SIZE_MAX;
};

void check_sources(const Config& config, const BisectRequest& request) {
  const bool in_checkout = !request.checkout.empty();
  const int sources =
      (request.releases.empty() ? 0 : 1) + (request.wheels.empty() ? 0 : 1) + (in_checkout ? 1 : 0);
  if (sources > 1 || (sources == 1 && request.names_builds && !in_checkout))
    throw UsageError(
        "name the builds in one way: --releases, --wheels, --checkout, or several --build and --python");
  if (in_checkout == request.build_command.empty())
    throw UsageError("--checkout and --build-command go together");
  if (in_checkout && request.good.empty())
    throw UsageError("--checkout needs --good, a commit on which the case passes");
  if (in_checkout && (config.builds.size() != 1 || config.builds[0].spec ||
                      (!request.names_builds && config.builds[0].python == "python3")))
    throw UsageError("--checkout needs one --python: the interpreter into which the build command installs");
  const bool bounded = !request.good.empty() || !request.bad.empty();
  if (sources == 0 && bounded && request.names_builds)
    throw UsageError("--good and --bad do not apply to builds that are named one by one");
  if (sources == 0 && !bounded && config.builds.size() < 2)
    throw UsageError(
        "name the builds to search: --good VERSION, --releases, --wheels, --checkout, or several --build and "
        "--python");
}

}  // namespace

ExitCode bisect_command(const Invocation& invocation, const BisectRequest& request) {
  const Config& config = invocation.config;
  std::vector<Case> cases;
  for (const std::string& id : request.cases)
    require_covered(cases.emplace_back(parse_case(id)), possible_drivers(config));
  if (std::ranges::any_of(request.cases, is_user_case))
    throw UsageError(
        "bisect cannot compare a case of your own between builds; give the builds to 'rankdiff run' in "
        "order");
  if (config.drivers.size() > 1) throw UsageError("bisect takes one driver; name it with --driver");
  check_sources(config, request);
  catch_interrupts();
  const BuildCache cache(tell);
  const Range range{request.good, request.bad};
  if (!request.checkout.empty()) {
    const Checkout checkout(request.checkout, request.build_command, config.builds[0].python);
    return Bisection(config, cases, checkout.commits(range)).run("");
  }
  if (!request.wheels.empty())
    return Bisection(config, cases, wheels_in(request.wheels, range, wants_gpu_build(config), cache))
        .run("torch");
  if (request.releases.empty() && range.good.empty() && range.bad.empty())
    return Bisection(config, cases, named_builds(config, cache)).run("torch");
  BuildSpec spec = parse_build_spec(request.releases.empty() ? "torch" : request.releases, ".");
  spec.gpu = wants_gpu_build(config);
  return Bisection(config, cases, releases_of(spec, range, cache))
      .run(spec.packages[0] == "pytorch" ? "torch" : spec.packages[0]);
}

}  // namespace rankdiff
