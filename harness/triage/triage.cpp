#include "harness/triage/triage.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/exec/scheduling/parallel.h"
#include "harness/triage/nearest.h"
#include "harness/triage/shrink.h"
#include "harness/triage/trial_runner.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

// A fault that shows every second time passes for a steady one in one investigation of 64.
constexpr int kRepeats = 6;
constexpr std::size_t kMostWaysRoundTried = 3;

class Investigator {
 public:
  Investigator(const Representative& representative, const Run& run, const Contexts& contexts,
               Clock::time_point deadline)
      : representative_(representative),
        found_(*representative.result),
        cell_(run.cell(found_.cell)->cell),
        build_(*contexts.at(cell_.server())),
        bad_(build_, cell_, found_.status == Status::timeout),
        deadline_(deadline),
        compares_builds_(run.builds().size() > 1),
        made_{found_.cell, found_.case_id, found_} {
    made_.minimal.flaky = representative.kind == FindingKind::flaky ? found_.flaky : "";
    if (representative.passed_in != nullptr &&
        run.cell(representative.passed_in->cell.id()) == representative.passed_in)
      good_.emplace(*contexts.at(representative.passed_in->cell.server()), representative.passed_in->cell,
                    false);
  }

  Investigation finish() && {
    if (representative_.kind == FindingKind::flaky) {
      study_repeats(is_failure_at_first());
    } else if (!take_example() && !take_shrunk()) {
      study_repeats([&](const Result& result) { return fail_alike(result, found_); });
    }
    return std::move(made_);
  }

 private:
  using Test = std::function<bool(const Result&)>;

  [[nodiscard]] bool out_of_time() const { return Clock::now() >= deadline_; }

  [[nodiscard]] Test is_failure_at_first() const {
    return [status = split(found_.flaky, ':')[0]](const Result& result) {
      return name_of(result.status) == status;
    };
  }

  [[nodiscard]] std::string repeatability_once_confirmed() const {
    return std::string(build_.is_sporadic(found_) ? kFlaky : kAlways);
  }

  // The smallest case of a regression must be one too.
  bool is_eligible(const Case& c) {
    if (representative_.passed_in == nullptr) return true;
    if (good_) {
      if (cell_.on_gpu()) bad_.retire_groups();  // groups never share a GPU
      const bool passes = good_->trial(c).status == Status::pass;
      if (cell_.on_gpu()) good_->retire_groups();
      return passes;
    }
    // A stored baseline cannot be asked, so what may not have passed there is avoided.
    if (const std::optional<Result> stored = representative_.passed_in->results.find(c.id()))
      return stored->status == Status::pass;
    const Traits traits = cell_.with_traits(c.traits());
    const auto had_it = [&](const KnownDefect& defect) {
      return defect.affects(representative_.passed_in->cell.build) && defect.covers(traits);
    };
    return found_.status != Status::unsupported &&
           c.suite().plan(c, build_.server.driver().conventions(cell_.backend)).allowed_refusals.empty() &&
           std::ranges::none_of(build_.defects, had_it);
  }

  // A known defect brings its smallest case along, and often a way round it.
  bool take_example() {
    const auto defect = std::ranges::find(build_.defects, found_.known, &KnownDefect::id);
    if (defect == build_.defects.end() || defect->example.empty()) return false;
    const Case c = parse_case(defect->example);
    if (!bad_.fits(c)) return false;
    Result result = bad_.in_new_group(c);
    if (result.known != found_.known || !is_eligible(c)) return false;
    made_.minimal = std::move(result);
    if (compares_builds_) find_way_round(c, defect->way_round);
    made_.repeatability = repeatability_once_confirmed();
    return true;
  }

  void find_way_round(const Case& example, const std::string& on_record) {
    for (const Case& c : on_record.empty() ? nearest_neighbours(example, kMostWaysRoundTried)
                                           : std::vector{parse_case(on_record)}) {
      if (made_.passing.empty() && bad_.fits(c) && bad_.trial(c).status == Status::pass)
        made_.passing = {c.id()};
    }
  }

  bool take_shrunk() {
    const Trials trials{[&](const Case& c) { return bad_.fits(c) ? bad_.trial(c) : Result{}; },
                        [&](const Case& c) { return is_eligible(c); }, [&] { return out_of_time(); }};
    Shrunk shrunk = shrink(parse_case(found_.case_id), made_.minimal, trials);
    const Case c = parse_case(shrunk.result.case_id);
    // Each confirmation of a hang takes a whole timeout.
    const int repeats = found_.status == Status::timeout || !found_.known.empty() ? 1 : kRepeats;
    for (int i = 0; i < repeats; ++i) {
      if (!fail_alike(bad_.in_new_group(c), shrunk.result)) return false;
    }
    made_.minimal = std::move(shrunk.result);
    made_.passing = std::move(shrunk.passing);
    made_.repeatability = repeatability_once_confirmed();
    return true;
  }

  void study_repeats(const Test& fails) {
    const Case c = parse_case(found_.case_id);
    int failures = 0;
    int tries = 0;
    for (; tries < kRepeats && (tries == 0 || !out_of_time()); ++tries)
      failures += fails(bad_.in_new_group(c)) ? 1 : 0;
    const bool steady = failures == tries && representative_.kind != FindingKind::flaky;
    made_.repeatability = steady ? kAlways : kFlaky;
    if (failures == 0) find_culprit(c, fails);
  }

  // Replays ever more of what the case's group had run before it, then bisects for the case that matters.
  void find_culprit(const Case& c, const Test& fails) {
    const Strings history = build_.history_of(found_);
    const auto fails_after_last = [&](std::size_t count) {
      return fails(bad_.in_new_group(c, {history.end() - static_cast<std::ptrdiff_t>(count), history.end()}));
    };
    std::size_t too_few = 0;
    std::size_t enough = std::min<std::size_t>(1, history.size());
    while (enough > 0 && !fails_after_last(enough)) {
      if (enough == history.size() || out_of_time()) return;
      too_few = std::exchange(enough, std::min(2 * enough, history.size()));
    }
    while (enough > too_few + 1) {
      if (out_of_time()) return;
      const std::size_t middle = (too_few + enough) / 2;
      (fails_after_last(middle) ? enough : too_few) = middle;
    }
    // Twice more, lest a flake pass for a culprit.
    if (enough == 0 || !fails_after_last(enough) || !fails_after_last(enough)) return;
    made_.repeatability = kAfter;
    made_.after = history[history.size() - enough];
  }

  const Representative& representative_;
  const Result& found_;
  Cell cell_;
  BuildContext& build_;
  TrialRunner bad_;
  std::optional<TrialRunner> good_;
  Clock::time_point deadline_;
  bool compares_builds_;  // only then is a way round shown
  Investigation made_;
};

}  // namespace

std::vector<Investigation> investigate(const std::vector<Representative>& representatives, const Run& run,
                                       const Contexts& contexts, int jobs, double seconds) {
  const Clock::time_point deadline = seconds_from_now(seconds);
  std::vector<std::optional<Investigation>> slots(representatives.size());
  const bool on_gpus = std::ranges::any_of(representatives, [&](const Representative& representative) {
    return run.cell(representative.result->cell)->cell.on_gpu();
  });
  for_each_in_parallel(representatives.size(), on_gpus ? 1 : jobs, [&](std::size_t i) {
    if (Clock::now() >= deadline || interrupted()) return;
    try {
      slots[i] = Investigator(representatives[i], run, contexts, deadline).finish();
    } catch (const RunError&) {
      return;  // the finding stands as the run left it, and says that it was not confirmed
    } catch (const std::exception& error) {
      if (!interrupted())
        fmt::print(stderr, "rankdiff: cannot shrink {}: {}\n", representatives[i].result->case_id,
                   one_line(error.what()));
    }
  });

  std::vector<Investigation> investigations;
  for (std::optional<Investigation>& slot : slots) {
    if (slot) investigations.push_back(std::move(*slot));
  }
  return investigations;
}

}  // namespace rankdiff
