// Sockets to several processes, written and read side by side, so that one that is stuck holds up no other.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "harness/drivers/frame.h"
#include "matrix/os/files.h"

namespace rankdiff {

using Clock = std::chrono::steady_clock;

inline Clock::time_point seconds_from_now(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

struct Arrival {
  std::size_t channel = 0;
  std::optional<Frame> frame;  // nothing if the peer closed the channel or sent something else
  std::string problem;         // what was wrong with what it sent
};

std::pair<Descriptor, Descriptor> socket_pair();

class Channels {
 public:
  Channels();
  ~Channels();

  // Adds a channel, and returns its other end.
  Descriptor open();
  // Adds a connected stream socket of any kind.
  void adopt(Descriptor socket);

  // Both return at once; the work is done inside `next`. `descriptors` follow the frame, attached to one
  // byte.
  void send(std::size_t channel, const Frame& frame, std::vector<int> descriptors = {});
  void expect(std::size_t channel);

  // The next answer on an expected channel, or nothing at the deadline.
  std::optional<Arrival> next(Clock::time_point deadline);

  // Expects one frame, while no other channel does. If `interruptible`, it throws Interrupted on Ctrl-C.
  std::optional<Frame> await(std::size_t channel, double seconds, bool interruptible);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rankdiff
