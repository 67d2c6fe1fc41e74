#include "harness/tools/bisect/request.h"

#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"
#include "harness/tools/bisect/bisection.h"
#include "harness/tools/bisect/checkout.h"
#include "matrix/config/cells.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {

void check_bisect_sources(const Config& config, const BisectRequest& request) {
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

ExitCode bisect_command(Config config, const BisectRequest& request, const BuildCache::Notify& tell) {
  check_bisect_sources(config, request);
  if (!request.releases.empty()) config.builds = {{.spec = parse_build_spec(request.releases, ".")}};
  std::vector<Case> cases;
  for (const std::string& id : request.cases)
    require_covered(cases.emplace_back(parse_case(id)), possible_drivers(config));
  if (std::ranges::any_of(request.cases, is_user_case) && !config.code.has_cases())
    throw UsageError("name the file of your own case with --user-cases");
  if (config.drivers.size() > 1) throw UsageError("bisect takes one driver; name it with --driver");
  catch_interrupts();
  BuildCache cache(tell);
  const Range range{request.good, request.bad};
  const bool is_named =
      request.releases.empty() && request.wheels.empty() && range.good.empty() && range.bad.empty();
  const auto search = [&](std::vector<Candidate> candidates) {
    tell("bisecting " + counted(candidates.size(), "build"));
    // Of a long row, the two ends choose the Python.
    std::vector<BuildSource> sources = {candidates.front().source, candidates.back().source};
    if (is_named) sources = builds_to_provide(config);
    const std::string python = cache.shared_python(sources);
    return bisect(config, cases, std::move(candidates), python, cache, request.checkout.empty());
  };
  if (!request.checkout.empty()) {
    const Checkout checkout(request.checkout, request.build_command, config.builds[0].python);
    std::vector<Candidate> commits = checkout.commits(range);
    for (Candidate& commit : commits) commit.source = config.builds[0];
    return search(std::move(commits));
  }
  if (!request.wheels.empty())
    return search(wheels_in(request.wheels, range, wants_gpu_build(config), cache));
  if (is_named) return search(named_builds(config, cache));
  BuildSpec spec = parse_build_spec(request.releases.empty() ? "torch" : request.releases, ".");
  spec.gpu = wants_gpu_build(config);
  return search(releases_of(spec, range, cache));
}

}  // namespace rankdiff
