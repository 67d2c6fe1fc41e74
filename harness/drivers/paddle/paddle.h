// The Paddle driver. It runs each suite that has a module in programs/, as far as Paddle has the arguments.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

Driver paddle_driver();

}  // namespace rankdiff
