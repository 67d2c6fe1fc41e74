#include "matrix/os/interrupt.h"

#include <atomic>
#include <csignal>

namespace rankdiff {
namespace {

std::atomic<bool> flag = false;

extern "C" void raise_flag(int /*signal*/) { flag = true; }

}  // namespace

void catch_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, SIGHUP stays ignored.
    if (std::signal(signal, raise_flag) == SIG_IGN && signal == SIGHUP)
      static_cast<void>(std::signal(signal, SIG_IGN));
  }
}

bool interrupted() { return flag; }

void throw_if_interrupted() {
  if (flag) throw Interrupted();
}

}  // namespace rankdiff
