// Where a run writes. No run is ever overwritten, even by one that starts at the same moment.
#pragma once

#include "harness/session/invocation.h"
#include "reports/store/store.h"

namespace rankdiff {

// Throws UsageError if --out cannot take this run.
void check_output_folder(const Invocation& invocation);

struct OutputFolder {
  fs::path path;
  Descriptor lock;
};

// Creates the folder if need be, and keeps other runs out of it.
OutputFolder claim_output_folder(const Invocation& invocation);

// Copies the ranks' logs from a shard or a Slurm task, since its results name them by their place in the run.
void gather_logs(const fs::path& part, const fs::path& folder);

}  // namespace rankdiff
