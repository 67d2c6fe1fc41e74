// Child processes. Each leads a process group of its own, which ends with it.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cases/model/text.h"
#include "matrix/os/files.h"

namespace rankdiff {

class Child {
 public:
  // `input` becomes the child's standard input (/dev/null if negative), and `output` its stdout and stderr.
  // Throws RunError if the program cannot be started.
  Child(const Strings& command, int input, int output,
        const std::map<std::string, std::string>& more_environment = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // The status as waitpid gives it, or nothing if the child is still running.
  std::optional<int> wait_for(std::chrono::milliseconds patience);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct Finished {
  bool succeeded = false;
  std::string output;
};

// Throws Interrupted, after ending the child, on Ctrl-C.
Finished run_to_end(const Strings& command, std::size_t most_output = 1 << 20,
                    const std::map<std::string, std::string>& more_environment = {});

// Its output. Throws RunError, with what `who` says, if it fails.
std::string run_or_throw(const Strings& command, const std::string& who, std::size_t most_output = 1 << 20);

// The same for a command that Ctrl-C must not cut short.
std::string run_despite_interrupts(const Strings& command, const std::string& who,
                                   std::chrono::minutes patience);

// "exited with code 3", "was killed by SIGSEGV".
std::string describe_ending(int wait_status);

std::optional<fs::path> find_program(const std::string& name);
fs::path this_program();

// Those on which this process may run.
int usable_cores();

// An environment variable. Empty if it is not set.
std::string variable(const char* name);

// The end of a program's output as one line.
std::string gist_of(const std::string& output);

}  // namespace rankdiff
