// Ctrl-C and SIGTERM only raise a flag, so that every loop can clean up after itself.
#pragma once

#include "cases/model/error.h"

namespace rankdiff {

struct Interrupted : RunError {
  Interrupted() : RunError("interrupted") {}
};

void catch_interrupts();
bool interrupted();
void throw_if_interrupted();

}  // namespace rankdiff
