// Slurm's commands. Each throws RunError with what Slurm said.
#pragma once

#include <map>

#include "matrix/config/config.h"

namespace rankdiff {

// sbatch's options for the nodes, cores and GPUs of one task.
Strings resources_for(const Config& config, const std::string& backend, int world);

// Returns the id of the job.
std::string submit(const Strings& options, const fs::path& script);

// The state and its reason for each task of these arrays that waits or runs, by "JOB_INDEX".
std::map<std::string, std::string> queued(const Strings& jobs);

// Whether a task in this state asks for what Slurm cannot ever give it.
bool will_never_start(const std::string& state);

void cancel(const Strings& jobs);

}  // namespace rankdiff
