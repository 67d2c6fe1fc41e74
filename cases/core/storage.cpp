#include "cases/core/storage.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/kernels.h"

namespace rankdiff {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are copied as their low bytes");

constexpr std::int64_t kGuardBytes = 64;  // keeps the allocator's alignment
constexpr std::int64_t kMostSlackBytes = 4096;

Indices byte_positions(const View& view) {
  Indices result = positions(whole(view.shape), view.strides);
  for (std::int64_t& position : result) position = (position + view.offset) * format_of(view.dtype).bytes;
  return result;
}

}  // namespace

Shape column_major_strides(const Shape& shape) {
  Shape strides = row_major_strides({shape.rbegin(), shape.rend()});
  std::ranges::reverse(strides);
  return strides;
}

View lay_out(const Tensor& tensor, Layout layout, int salt) {
  const int width = format_of(tensor.dtype).bytes;
  const int step = layout == Layout::strided ? 2 : 1;
  View view{tensor.dtype, tensor.shape};
  view.strides =
      layout == Layout::transposed ? column_major_strides(tensor.shape) : row_major_strides(tensor.shape);
  for (std::int64_t& stride : view.strides) stride *= step;
  view.offset = kGuardBytes / width + (layout == Layout::offset ? 1 : 0);

  // A dense access stays within the span; the slack catches one that runs on past the end.
  const std::int64_t span = element_count(tensor.shape) * step * width;
  view.storage.resize(view.offset * width + span + std::min(span, kMostSlackBytes) + kGuardBytes);
  for (std::size_t i = 0; i < 13; ++i) view.storage[i] = static_cast<char>(0x41 + (i + salt) % 13);
  for (std::size_t done = 13; done < view.storage.size(); done *= 2)
    std::memcpy(&view.storage[done], view.storage.data(), std::min(done, view.storage.size() - done));

  std::size_t next = 0;
  for (const std::int64_t position : byte_positions(view)) {
    std::memcpy(&view.storage[position], &tensor.elements[next++], width);
  }
  return view;
}

bool is_plain(const View& view) {
  return view.strides == row_major_strides(view.shape) &&
         view.offset * format_of(view.dtype).bytes == kGuardBytes;
}

Tensor poison(DType dtype, const Shape& shape) {
  return filled(dtype, shape, 0xa5a5a5a5a5a5a5a5 & all_ones(dtype));
}

std::optional<Tensor> read(const View& view) {
  const int width = format_of(view.dtype).bytes;
  Tensor tensor{view.dtype, view.shape, {}};
  tensor.elements.reserve(element_count(view.shape));
  for (const std::int64_t position : byte_positions(view)) {
    if (position < 0 || position + width > std::ssize(view.storage)) return std::nullopt;
    std::memcpy(&tensor.elements.emplace_back(0), &view.storage[position], width);
  }
  return tensor;
}

std::optional<std::size_t> damaged_guard(const View& before, const std::string& after) {
  if (after.size() != before.storage.size()) return std::min(after.size(), before.storage.size());
  std::string expected = before.storage;
  for (const std::int64_t position : byte_positions(before)) {
    std::memcpy(&expected[position], &after[position], format_of(before.dtype).bytes);
  }
  const std::size_t first = kernels::first_difference(expected.data(), after.data(), after.size());
  return first < after.size() ? std::optional(first) : std::nullopt;
}

}  // namespace rankdiff
