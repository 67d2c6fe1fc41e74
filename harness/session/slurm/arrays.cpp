#include "harness/session/slurm/arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "harness/exec/ranks/channels.h"
#include "harness/session/slurm/queue.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

constexpr int kMostAttempts = 3;
constexpr double kOutageSeconds = 600;  // for which the controller may be away
constexpr double kCancelSeconds = 40;

// A task that could not be stopped in good order has ended before it wrote its verdict.
bool has_finished(const Task& task) {
  try {
    const Run run = load_run(task.folder);
    return run.complete && run.policy;
  } catch (const UsageError&) {
    return false;
  }
}

class Arrays {
 public:
  Arrays(const std::vector<Task>& tasks, const Config& config, const Strings& arguments) : config_(config) {
    for (const Task& task : tasks) entries_.push_back({&task});
    command_ = shell_word(this_program().string());
    for (const std::string& argument : without_build_specs(arguments)) command_ += " " + shell_word(argument);
  }

  void run(std::size_t results_due) {
    if (entries_.empty()) return;
    cancel_orphans();
    // Often at first, so that a short run is not kept waiting, and then seldom, to spare the controller.
    for (double pause = 0.2; submit_missing(); pause = std::min(pause * 1.1, 20.0)) {
      for (const Clock::time_point end = seconds_from_now(pause); Clock::now() < end;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        throw_if_interrupted();
      }
      poll();
      show(results_due);
    }
  }

  // Waits until the tasks are gone, so that their results are whole.
  void cancel_all() const {
    if (jobs_.empty()) return;
    cancel(jobs_);
    for (const Clock::time_point end = seconds_from_now(kCancelSeconds);
         Clock::now() < end && !queued(jobs_).empty();)
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }

 private:
  struct Entry {
    const Task* task = nullptr;
    std::string id;  // while it is queued
    bool is_running = false;
    bool is_over = false;
    int attempts = 0;
    std::streamoff bytes = 0;  // of its results, as far as they are counted
    std::size_t results = 0;
  };

  [[nodiscard]] fs::path list_of_jobs() const {
    return entries_.at(0).task->folder.parent_path() / "jobs.txt";
  }

  // The jobs of a rankdiff that was killed would write to the same folders.
  void cancel_orphans() {
    if (!fs::exists(list_of_jobs())) return;
    for (const auto& [id, state] : queued(words_in(split(read_file(list_of_jobs()), '\n'))))
      jobs_.push_back(split(id, '_')[0]);
    cancel_all();
  }

  // False if nothing is left to wait for.
  bool submit_missing() {
    std::map<std::pair<std::string, int>, std::vector<Entry*>> arrays;
    for (Entry& entry : entries_) {
      if (entry.id.empty() && !entry.is_over)
        arrays[{entry.task->backend, entry.task->world}].push_back(&entry);
    }
    try {
      for (const auto& [kind, members] : arrays) submit_array(members);
      all_submitted_ = Clock::now();
    } catch (const RunError&) {
      // The first time, it is a refusal. Later, the controller may be away.
      if (!all_submitted_ || seconds_from_now(-kOutageSeconds) > *all_submitted_) throw;
    }
    return !std::ranges::all_of(entries_, &Entry::is_over);
  }

  void submit_array(const std::vector<Entry*>& members) {
    const Task& first = *members.at(0)->task;
    std::string script = "#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n";
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Task& task = *members[i]->task;
      write_task(task);
      script += fmt::format("  {}) export {}={}; exec >>{} 2>&1 ;;\n", i, kTaskVariable,
                            shell_word(task.file().string()), shell_word(task.log().string()));
    }
    const fs::path file = first.folder.string() + ".sh";
    write_file(file, "");
    fs::permissions(file,
                    fs::perms::owner_read | fs::perms::owner_write);  // before it holds the command line
    write_file(file, fmt::format("{}esac\nexec {}\n", script, command_));
    Strings options = resources_for(config_, first.backend, first.world);
    options.insert(options.end(), {"--requeue", "--output=/dev/null", "--export=ALL"});
    options.insert(options.end(), config_.slurm_options.begin(), config_.slurm_options.end());
    options.push_back(fmt::format("--job-name=rankdiff-{}-w{}", first.backend, first.world));
    options.push_back(fmt::format("--array=0-{}", members.size() - 1));
    jobs_.push_back(submit(options, file));
    write_file(list_of_jobs(), join(jobs_, "\n"));
    for (std::size_t i = 0; i < members.size(); ++i) {
      members[i]->id = fmt::format("{}_{}", jobs_.back(), i);
      ++members[i]->attempts;
    }
  }

  void poll() {
    std::map<std::string, std::string> states;
    try {
      states = queued(jobs_);
      last_answer_ = Clock::now();
    } catch (const RunError&) {
      if (seconds_from_now(-kOutageSeconds) > last_answer_) throw;
      return;
    }
    for (Entry& entry : entries_) {
      const std::string state = states.contains(entry.id) ? states[entry.id] : "";
      entry.is_running = !state.empty() && !state.starts_with("PENDING");
      if (will_never_start(state))
        throw RunError(
            fmt::format("Slurm will never start task {}: {}", entry.id, state.substr(state.find(' ') + 1)));
      if (entry.id.empty() || states.contains(entry.id)) continue;
      entry.is_over = has_finished(*entry.task) || entry.attempts == kMostAttempts;
      if (!entry.is_over)
        fmt::print(stderr, "slurm: task {} ended unfinished, and is submitted again\n", entry.id);
      entry.id.clear();
    }
  }

  static void count_results(Entry& entry) {
    const fs::path path = entry.task->folder / kResultsFile;
    std::error_code absent;
    if (static_cast<std::streamoff>(fs::file_size(path, absent)) < entry.bytes)
      entry.bytes = 0, entry.results = 0;  // it was resumed
    std::ifstream file(path);
    file.seekg(entry.bytes);
    for (std::string line; std::getline(file, line) && !file.eof(); ++entry.results)
      entry.bytes += std::ssize(line) + 1;
  }

  void show(std::size_t results_due) {
    std::size_t results = 0;
    for (Entry& entry : entries_) {
      count_results(entry);
      results += entry.results;
    }
    const auto over = std::ranges::count_if(entries_, &Entry::is_over);
    const auto running = std::ranges::count_if(entries_, &Entry::is_running);
    const std::string tasks =
        fmt::format("{} waiting, {} running, {} done", std::ssize(entries_) - running - over, running, over);
    if (std::exchange(shown_, tasks) == tasks && Clock::now() < next_line_) return;
    next_line_ = seconds_from_now(30);
    fmt::print(stderr, "slurm: {}; {}/{} results\n", tasks, std::min(results, results_due), results_due);
  }

  const Config& config_;
  std::string command_;
  std::vector<Entry> entries_;
  Strings jobs_;
  std::optional<Clock::time_point> all_submitted_;
  Clock::time_point last_answer_ = Clock::now();
  Clock::time_point next_line_;
  std::string shown_;
};

}  // namespace

void run_arrays(const std::vector<Task>& tasks, const Config& config, const Strings& arguments,
                std::size_t results_due) {
  Arrays arrays(tasks, config, arguments);
  try {
    arrays.run(results_due);
  } catch (const std::exception&) {
    try {
      arrays.cancel_all();
    } catch (const RunError& error) {
      fmt::print(stderr, "slurm: its jobs may still run; {}\n", error.what());
    }
    throw;
  }
}

}  // namespace rankdiff
