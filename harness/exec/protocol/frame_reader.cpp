#include "harness/exec/protocol/frame_reader.h"

#include "cases/model/error.h"

namespace rankdiff {

std::optional<Frame> FrameReader::take() {
  if (!kFrameMagic.starts_with(std::string_view(pending_).substr(0, kFrameMagic.size())))
    throw RunError("sent bytes that are no message");
  if (pending_.size() < kFramePrefixBytes) return std::nullopt;
  const auto [header_size, block_size] = sizes_in(pending_.data());
  if (header_size > kMostHeaderBytes || block_size > kMostBlockBytes)
    throw RunError("announced a message beyond the limits of 64 MiB of text and 16 GiB of data");
  const std::size_t size = kFramePrefixBytes + header_size + block_size;
  if (pending_.size() < size) return std::nullopt;
  Frame frame{pending_.substr(kFramePrefixBytes, header_size),
              pending_.substr(size - block_size, block_size)};
  pending_.erase(0, size);
  return frame;
}

}  // namespace rankdiff
