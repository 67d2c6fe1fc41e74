// Cuts a stream of bytes into frames. Memory follows what has arrived, and not what a prefix promises.
#pragma once

#include <optional>

#include "harness/drivers/frame.h"

namespace rankdiff {

inline constexpr std::uint64_t kMostHeaderBytes = std::uint64_t{1} << 26;
inline constexpr std::uint64_t kMostBlockBytes = std::uint64_t{1} << 34;

class FrameReader {
 public:
  void add(std::string_view bytes) { pending_ += bytes; }

  // The next frame, once all of it is there. Throws RunError if the bytes cannot be one.
  std::optional<Frame> take();

 private:
  std::string pending_;
};

}  // namespace rankdiff
