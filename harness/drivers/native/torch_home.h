// Where a build of torch keeps its headers and libraries.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

struct TorchHome {
  Build build;
  fs::path include;
  fs::path lib;
  fs::path wheels;  // the folder of NVIDIA's packages beside a wheel of torch, which need not exist
};

// The location is an interpreter, which imports nothing for this, or a LibTorch folder. Throws RunError.
TorchHome find_torch_home(const Launch& launch);

// What a server in C++ is told on its command line: its folder, and the build's version, commit and Python.
Strings server_arguments(const Launch& launch, const Build& build);

}  // namespace rankdiff
