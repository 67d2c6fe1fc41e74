// The unit of the driver protocol: "rdf1", the header's size (4 bytes), the block's size (8), the header, the
// block.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

namespace rankdiff {

inline constexpr std::string_view kFrameMagic = "rdf1";
inline constexpr std::size_t kFramePrefixBytes = 16;

struct Frame {
  std::string header;  // JSON
  std::string block;
};

inline std::string bytes_of(const Frame& frame) {
  const auto header_size = static_cast<std::uint32_t>(frame.header.size());
  const std::uint64_t block_size = frame.block.size();
  std::string bytes(kFrameMagic);
  bytes.resize(kFramePrefixBytes);
  std::memcpy(&bytes[4], &header_size, sizeof header_size);
  std::memcpy(&bytes[8], &block_size, sizeof block_size);
  return bytes.append(frame.header).append(frame.block);
}

// Those of the header and the block that follow a prefix.
inline std::pair<std::uint32_t, std::uint64_t> sizes_in(const char* prefix) {
  std::pair<std::uint32_t, std::uint64_t> sizes;
  std::memcpy(&sizes.first, prefix + 4, sizeof sizes.first);
  std::memcpy(&sizes.second, prefix + 8, sizeof sizes.second);
  return sizes;
}

}  // namespace rankdiff
