// The torch driver. It runs each suite that has a module in programs/.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

Driver torch_driver();

}  // namespace rankdiff
