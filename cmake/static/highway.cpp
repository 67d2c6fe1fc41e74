// The two functions of libhwy that run-time dispatch calls. The rest of Highway is in its headers.
#include "kernels/instruction_sets.h"

namespace hwy {

int64_t SupportedTargets() { return rankdiff::kernels::instruction_sets(); }

ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

}  // namespace hwy
