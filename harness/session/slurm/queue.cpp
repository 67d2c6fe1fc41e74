#include "harness/session/slurm/queue.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

// Ctrl-C does not end it, or a job could be left that nobody knows of.
std::string ask_slurm(const Strings& command) {
  if (!find_program(command.at(0)))
    throw RunError(fmt::format("--executor slurm needs {} on PATH", command[0]));
  // The user's defaults for these two would hide jobs from them.
  Strings plain = {"env"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = split(*entry, '=')[0];
    if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_")) plain.push_back("--unset=" + name);
  }
  plain.insert(plain.end(), command.begin(), command.end());
  return run_despite_interrupts(plain, command[0], std::chrono::minutes(2));
}

}  // namespace

Strings resources_for(const Config& config, const std::string& backend, int world) {
  const int hosts = std::min(config.hosts, world);
  const int ranks = (world + hosts - 1) / hosts;  // on the fullest host
  const bool on_gpu = backend == "nccl";
  Strings options = {fmt::format("--nodes={}", hosts), "--ntasks-per-node=1",
                     fmt::format("--cpus-per-task={}", ranks * (on_gpu ? 1 : config.jobs.value_or(1)))};
  if (on_gpu) options.push_back(fmt::format("--gres=gpu:{}", config.share_gpu.empty() ? ranks : 1));
  return options;
}

std::string submit(const Strings& options, const fs::path& script) {
  Strings command = {"sbatch", "--parsable"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(script.string());
  const std::string answer = last_line(ask_slurm(command));
  std::string job = split(answer, ';')[0];
  if (!parse_integer(job)) throw RunError("sbatch gives no job id, but: " + answer);
  return job;
}

std::map<std::string, std::string> queued(const Strings& jobs) {
  std::map<std::string, std::string> states;
  // Asked for by their ids, jobs that Slurm has forgotten would be an error.
  const std::string listing = ask_slurm({"squeue", "--noheader", "--array", "--all",
                                         "--format=%F_%K|%T %r|%j", fmt::format("--user={}", ::getuid())});
  for (const std::string& line : split(listing, '\n')) {
    const Strings words = split(line, '|');
    if (words.size() == 3 && words[2].starts_with("rankdiff-") && contains(jobs, split(words[0], '_')[0]))
      states[words[0]] = words[1];
  }
  return states;
}

// Limits for a user, an account or a group are not among these, since they give way when other jobs end.
bool will_never_start(const std::string& state) {
  const Strings reasons = {"PerJob",
                           "PerNode",
                           "QOSMin",
                           "NotAllowed",
                           "InvalidQOS",
                           "BadConstraints",
                           "PartitionConfig",
                           "PartitionTimeLimit",
                           "PartitionNodeLimit",
                           "DependencyNeverSatisfied",
                           "launch failed requeued held"};
  return state.starts_with("PENDING") &&
         std::ranges::any_of(reasons, [&](const std::string& reason) { return mentions(state, reason); });
}

void cancel(const Strings& jobs) {
  Strings command = {"scancel", "--quiet"};
  command.insert(command.end(), jobs.begin(), jobs.end());
  ask_slurm(command);
}

}  // namespace rankdiff
