// Keeps two runs on one host from using a GPU at the same time.
#pragma once

#include <memory>
#include <vector>

#include "matrix/os/files.h"

namespace rankdiff {

// Held for as long as any copy lives. Leases of one process on one name do not exclude each other.
using Lease = std::shared_ptr<Descriptor>;

// Null if another process has it.
Lease try_lease(const std::string& name);

// Waits for each of the first `count` GPUs. Throws Interrupted.
std::vector<Lease> lease_gpus(int count);

}  // namespace rankdiff
