// The unit of the driver protocol: "rdf1", the header's size (4 bytes), the block's size (8), the header, the
// block.
#pragma once

#include <string>
#include <string_view>

namespace rankdiff {

inline constexpr std::string_view kFrameMagic = "rdf1";
inline constexpr std::size_t kFramePrefixBytes = 16;

struct Frame {
  std::string header;  // JSON
  std::string block;
};

}  // namespace rankdiff
