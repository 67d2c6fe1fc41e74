// rankdiff run --history
#include <fmt/core.h>
#include <fmt/ranges.h>

#include "harness/session/history.h"
#include "harness/session/run.h"
#include "reports/dashboard/site.h"

namespace rankdiff {
namespace {

// The seed is left out, since it only adds cases and may well change every night.
std::string selection_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  return fmt::format("{:016x}", stable_hash(fmt::format(
                                    "{} {} {} {} {} {} {}/{} {}", config.selectors, config.cases, config.tier,
                                    config.worlds, config.backends, config.drivers, invocation.share.index,
                                    invocation.share.count, config.code.cases.empty())));
}

void rewrite_site(const History& history) {
  std::vector<fs::path> runs;
  for (const Night& night : history.nights()) runs.push_back(history.folder_of(night));
  write_site(runs, history.site());
}

}  // namespace

ExitCode night_command(Invocation invocation) {
  Config& config = invocation.config;
  History history(config.history);
  const std::string selection = selection_of(invocation);
  const std::optional<Night> good = config.baseline.empty() ? history.last_good(selection) : std::nullopt;
  if (good) {
    config.baseline = history.folder_of(*good).string();
    invocation.follows_baseline = true;
    tell("the last good night is " + config.baseline);
  }

  if (invocation.resume) {
    history.resume();
  } else {
    history.begin(selection, std::time(nullptr));
  }
  config.out = history.folder_of(history.nights().back()).string();

  const ExitCode code = run_command(invocation);
  try {
    history.finish(code > ExitCode::not_run ? ExitCode::not_run : code);  // it may be --skip-code
    history.prune(config.keep);
    rewrite_site(history);
  } catch (const std::exception& error) {
    tell(fmt::format("cannot bring the history '{}' up to date: {}", config.history, error.what()));
    return code == ExitCode::ok ? ExitCode::not_run : code;
  }
  fmt::print("The history's dashboard is {}\n", (history.site() / "index.html").string());
  return code;
}

}  // namespace rankdiff
