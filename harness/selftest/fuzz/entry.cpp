// libFuzzer's way in. FUZZ_TARGET names the target.
#include <cstdint>

#include "harness/selftest/fuzz/targets.h"
#include "matrix/os/process.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const rankdiff::FuzzTarget target = rankdiff::fuzz_targets().at(rankdiff::variable("FUZZ_TARGET"));
  target({data, size});
  return 0;
}
