// rankdiff run --history
#include <fmt/core.h>
#include <fmt/ranges.h>

#include "cases/suites/catalog.h"
#include "harness/session/baseline.h"
#include "harness/session/history.h"
#include "harness/session/known.h"
#include "harness/session/run.h"
#include "reports/analysis/accepted.h"
#include "reports/dashboard/site.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

// The seed is left out, since it only adds cases and may well change every night.
std::string selection_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  const auto in_order = [](auto items) {
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
  };
  Strings selectors;
  for (const std::string& text : config.selectors) {
    const CaseId selector = parse_selector(text);
    selectors.push_back(to_string(CaseId{selector.suite, in_order(selector.settings)}));
  }
  Strings cases;
  for (const std::string& id : config.cases) cases.push_back(parse_case(id).id());
  return fmt::format(
      "{:016x}",
      stable_hash(fmt::format("{} {} {} {} {} {} {}/{} {}", in_order(selectors), in_order(cases), config.tier,
                              in_order(config.worlds), in_order(config.backends), in_order(config.drivers),
                              invocation.share.index, invocation.share.count, !config.code.has_cases())));
}

Run load_night(const fs::path& folder, const DefectList& defects) {
  Run night = load_run(folder);
  match_again(night, defects);
  return night;
}

// Works out what the history has accepted from the nights that it still has.
void recall_accepted(const History& history, const DefectList& defects) {
  Run accepted{.complete = true};
  for (const Night& night : history.nights()) {
    if (night.code)
      accepted = accepted_after(load_night(history.folder_of(night), defects), {nullptr, &accepted}, accepted,
                                report_context_of(defects));
  }
  history.accept(accepted);
}

void accept_night(const History& history, const Invocation& invocation, const DefectList& defects) {
  const StoredBaseline baseline = baseline_of(invocation, defects);
  history.accept(accepted_after(load_night(invocation.config.out, defects), baseline.view(),
                                load_night(history.accepted(), defects), report_context_of(defects)));
}

void rewrite_site(const History& history) {
  std::vector<fs::path> runs;
  for (const Night& night : history.nights()) runs.push_back(history.folder_of(night));
  write_site(runs, history.site());
}

}  // namespace

ExitCode night_command(Invocation invocation, const std::function<ExitCode(const Invocation&)>& run) {
  Config& config = invocation.config;
  const DefectList defects = defects_of(config);
  History history(config.history);
  const std::string selection = selection_of(invocation);
  const std::optional<Night> good = config.baseline.empty() ? history.last_good(selection) : std::nullopt;
  if (config.baseline.empty()) invocation.accepted = history.accepted();
  if (good) {
    config.baseline = history.folder_of(*good).string();
    tell("the last good night is " + config.baseline);
  }

  // The baseline may be named through the history's link `latest`, which a new night takes away.
  if (!good && !config.baseline.empty()) config.baseline = fs::weakly_canonical(config.baseline).string();

  if (invocation.resume) {
    history.resume();
  } else {
    history.begin(selection, std::time(nullptr));
  }
  config.out = history.folder_of(history.nights().back()).string();
  if (!holds_a_run(history.accepted())) recall_accepted(history, defects);

  const ExitCode code = run(invocation);
  try {
    if (holds_a_run(config.out)) accept_night(history, invocation, defects);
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
