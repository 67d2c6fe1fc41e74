// The fork server and the rank loop of a driver in C++. docs/architecture.md describes the protocol. The
// LibTorch driver compiles this on the user's machine, so it uses only the standard library and the JSON
// headers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rankdiff::native {

// The build lacks a name, or the machine lacks hardware.
struct Missing : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct Lacking : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A tensor, or else a text.
struct Datum {
  std::string name;
  std::string text;
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset = 0;
  std::string storage;
};

struct Seat {
  int rank = 0;
  int world = 1;
  int gpu = 0;
  std::string backend;
  std::string store;  // a path at which the ranks meet
};

// What an exception means for the case, and for the ranks.
struct Aftermath {
  bool is_refusal = false;
  bool spoils_group = true;
};

class Rank {
 public:
  virtual ~Rank() = default;
  // Every rank calls it for every case, with the same text.
  virtual void set_up(const std::string& setup) = 0;
  virtual void run(const std::string& body, const std::vector<Datum>& buffers) = 0;
  // Called once after any exception but those above.
  virtual Aftermath recover(const std::exception& error) = 0;
  // What the last case left under this name, if anything, also after an exception.
  virtual std::optional<Datum> observe(const std::string& name) = 0;
  virtual void forget() = 0;
  // Called from another thread, while the rank may be stuck.
  virtual void abort() = 0;
};

struct Hello {
  std::string version;
  std::string commit;
  std::string python;
  std::vector<std::string> backends;
  std::map<std::string, std::string> lacks;
  int gpus = 0;
  std::string nccl;
  bool is_stand_in = false;
};

// Counts in a child, because a process that has started CUDA cannot fork ranks.
int count_in_child(const std::function<int()>& count);

// Ends the group of NCCL calls that this thread has open, without launching them. Says whether there was one,
// or nothing if `library`, a handle for dlsym, has no NCCL.
std::optional<bool> discard_open_group(void* library);

// "2.28.9" for 22809.
std::string spell_nccl_version(int code);

// Talks to the harness on standard input until that closes, and returns the exit code. If the harness was
// killed, it removes `folder`.
int serve(const std::string& folder, const std::function<Hello()>& load,
          const std::function<std::unique_ptr<Rank>(const Seat&)>& join);

}  // namespace rankdiff::native
