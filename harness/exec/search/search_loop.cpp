#include "harness/exec/search/search_loop.h"

#include <fmt/core.h>
#include <malloc.h>

#include "cases/generate/mutation.h"
#include "cases/suites/catalog.h"
#include "harness/exec/scheduling/parallel.h"
#include "harness/exec/search/guide.h"
#include "harness/exec/search/seen_cases.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

constexpr double kStretchSeconds = 4;  // in one area, since another needs new ranks
constexpr double kProgressSeconds = 30;
constexpr int kTriesForANewCase = 300;
constexpr int kDrawsForOneUnderAKnownDefect = 10;

struct SearchArea {
  const Suite* suite;
  CellResults* entry;
  Mutator mutator;
  Strings first;
};

struct Drawn {
  Case c;
  std::string parent;
};

using Runners = std::map<const Cell*, CaseRunner>;

std::vector<SearchArea> areas_of(Run& run, const Contexts& contexts, const Selection& selection) {
  const std::string build = run.deciding_builds().back().label;
  std::vector<SearchArea> areas;
  for (CellResults& entry : run.cells) {
    const Cell& cell = entry.cell;
    if (cell.build.label != build || !cell.skip_reason.empty() || !contexts.contains(cell.server())) continue;
    // Only the suites in which the tier had a pass here: the build may lack the others.
    std::set<std::string> answered;
    for (const auto& [id, result] : entry.results) {
      if (result.status == Status::pass) answered.insert(suite_of(id));
    }
    for (const Suite& suite : suites()) {
      if (answered.contains(suite.name) && selection.wants(suite))
        areas.push_back({&suite, &entry, Mutator(suite, cell.world)});
    }
  }
  return areas;
}

std::vector<Guide::Area> for_the_guide(const std::vector<SearchArea>& areas) {
  std::vector<Guide::Area> all;
  for (const SearchArea& area : areas) all.push_back({area.suite->name, area.entry->cell.world});
  return all;
}

class SearchLoop {
 public:
  SearchLoop(Run& run, const Contexts& contexts, const Selection& selection, RunWriter& writer,
             Herald& herald, SearchOrder order)
      : run_(run),
        contexts_(contexts),
        selection_(selection),
        writer_(writer),
        herald_(herald),
        order_(std::move(order)),
        areas_(areas_of(run, contexts, selection)),
        guide_(for_the_guide(areas_), order_.changed),
        start_(seconds_from_now(-run.searched_for)) {
    for (std::size_t i = 0; i < areas_.size(); ++i) recall(i);
  }

  void finish() && {
    const bool on_gpus =
        std::ranges::any_of(areas_, [](const SearchArea& area) { return area.entry->cell.on_gpu(); });
    const int jobs = on_gpus ? 1 : order_.jobs;
    const std::uintmax_t before = writer_.length();
    for_each_in_parallel(jobs, jobs, [&](std::size_t worker) {
      try {
        work(Random(order_.seed + stable_hash(fmt::format("{} {}", worker, resumed_after_))));
      } catch (...) {
        const std::lock_guard lock(mutex_);
        error_ = std::current_exception();
      }
    });
    writer_.read_back(run_, before);
    save_progress();
    if (error_) std::rethrow_exception(error_);
  }

 private:
  [[nodiscard]] double seconds_spent() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  void recall(std::size_t index) {
    SearchArea& area = areas_[index];
    for (const auto& [id, result] : area.entry->results) {
      if (suite_of(id) != area.suite->name) continue;
      seen_.add(area.entry->cell.id() + id);
      take_note(index, result);
    }
    std::ranges::copy_if(order_.first.rbegin(), order_.first.rend(), std::back_inserter(area.first),
                         [&](const std::string& id) {
                           return suite_of(id) == area.suite->name &&
                                  parse_case(id).world() == area.entry->cell.world;
                         });
  }

  void take_note(std::size_t area, const Result& result) {
    guide_.learn(area, result);
    if (!result.searched) return;
    ++cases_;
    places_ += result.entered.size();
    if (is_failure(result.status) && result.known.empty())
      new_failures_.insert(suite_of(result.case_id) + result.symptom);
  }

  void work(Random random) {
    std::optional<CaseRunner> runner;
    Runners others;
    const Cell* cell = nullptr;
    while (const std::optional<std::size_t> area = next_area(random)) {
      if (std::exchange(cell, &areas_[*area].entry->cell) != &areas_[*area].entry->cell) {
        others.clear();
        runner.emplace(*contexts_.at(cell->server()), *cell);
      }
      for (const double end = seconds_spent() + kStretchSeconds; runner && seconds_spent() < end;) {
        throw_if_interrupted();
        const std::optional<Drawn> drawn = next_case(*area, random);
        if (!drawn) break;
        const double began = seconds_spent();
        Result result = runner->run(drawn->c);
        if (is_failure(result.status)) {
          if (cell->on_gpu()) runner->retire_group();  // groups never share a GPU
          run_on_other_builds(drawn->c, *cell, result, others);
        }
        const std::lock_guard lock(mutex_);
        guide_.charge(*area, drawn->parent, seconds_spent() - began);
        if (result.status != Status::skipped) record(*area, std::move(result));
      }
      ::malloc_trim(0);  // or the process would keep what its largest case took
    }
  }

  std::optional<std::size_t> next_area(Random& random) {
    const std::lock_guard lock(mutex_);
    if (error_ || seconds_spent() >= order_.seconds) return std::nullopt;
    const auto waiting =
        std::ranges::find_if(areas_, [](const SearchArea& area) { return !area.first.empty(); });
    if (waiting != areas_.end() && seconds_spent() < order_.seconds / 2) return waiting - areas_.begin();
    return guide_.next_area(random);
  }

  std::optional<Drawn> next_case(std::size_t index, Random& random) {
    const std::lock_guard lock(mutex_);
    if (seconds_spent() >= order_.seconds) return std::nullopt;
    SearchArea& area = areas_[index];
    const Cell& cell = area.entry->cell;
    const auto is_new = [&](const Case& c) {
      return selection_.admits(c) && driver_named(cell.driver).covers(c) && seen_.add(cell.id() + c.id());
    };
    while (!area.first.empty() && seconds_spent() < order_.seconds / 2) {
      Case c = parse_case(area.first.back());
      area.first.pop_back();
      if (is_new(c)) return Drawn{std::move(c), ""};
    }
    for (std::uint64_t i = 0; i < kTriesForANewCase * order_.shards; ++i) {
      const std::string parent_id = guide_.next_parent(index, random);
      const std::optional<Case> parent =
          parent_id.empty() ? std::nullopt : std::optional(parse_case(parent_id));
      std::optional<Case> c = area.mutator.draw(parent ? &*parent : nullptr, random);
      if (c && (!is_under_a_known_defect(*c, cell) || random.one_in(kDrawsForOneUnderAKnownDefect)) &&
          is_new(*c))
        return Drawn{std::move(*c), parent_id};
    }
    guide_.give_up(index);
    return std::nullopt;
  }

  [[nodiscard]] bool is_under_a_known_defect(const Case& c, const Cell& cell) const {
    const Traits traits = cell.with_traits(c.traits());
    return std::ranges::any_of(contexts_.at(cell.server())->defects, [&](const KnownDefect& defect) {
      return !defect.sparse && defect.affects(cell.build) && defect.covers(traits);
    });
  }

  // They are recorded before the failure itself, so that a run that is killed never has that alone.
  void run_on_other_builds(const Case& c, const Cell& cell, const Result& failure, Runners& runners) {
    bool is_earlier = true;
    for (const CellResults& entry : run_.cells) {
      const Cell& other = entry.cell;
      is_earlier = is_earlier && &other != &cell;
      if (&other == &cell || other.setting() != cell.setting() || !other.skip_reason.empty()) continue;
      CaseRunner& runner = runners.try_emplace(&other, *contexts_.at(other.server()), other).first->second;
      Result result = runner.run(c);
      if (cell.on_gpu()) runner.retire_group();
      const std::lock_guard lock(mutex_);
      if (result.status != Status::skipped) store(result);
      if (const std::string line = is_earlier ? herald_.line_for(cell, failure, other, result) : "";
          !line.empty())
        fmt::print(stderr, "{}\n", line);
    }
  }

  // Only the file has it until the search ends.
  void store(Result& result) {
    result.searched = true;
    writer_.append(result);
  }

  void record(std::size_t area, Result result) {
    store(result);
    take_note(area, result);
    if (seconds_spent() >= run_.searched_for + kProgressSeconds) save_progress();
  }

  void save_progress() {
    run_.searched_for = seconds_spent();
    writer_.write_report(run_);
    fmt::print(stderr, "search {:.0f}/{:.0f} s  {}  {} newly entered  {} not on record\n", run_.searched_for,
               order_.seconds, counted(cases_, "case"), counted(places_, "place"),
               counted(new_failures_.size(), "symptom"));
  }

  Run& run_;
  const Contexts& contexts_;
  const Selection& selection_;
  RunWriter& writer_;
  Herald& herald_;
  SearchOrder order_;
  std::vector<SearchArea> areas_;
  Guide guide_;
  Clock::time_point start_;
  double resumed_after_ = run_.searched_for;

  std::mutex mutex_;  // for all that follows, and for the run and the guide
  SeenCases seen_;
  std::size_t cases_ = 0;
  std::size_t places_ = 0;
  std::set<std::string> new_failures_;
  std::exception_ptr error_;
};

}  // namespace

void search_for_defects(Run& run, const Contexts& contexts, const Selection& selection, RunWriter& writer,
                        Herald& herald, SearchOrder order) {
  SearchLoop(run, contexts, selection, writer, herald, std::move(order)).finish();
}

}  // namespace rankdiff
