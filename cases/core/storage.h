// Tensors as they lie in memory: a view into a storage, with guard bytes round it and in its gaps (rule M1).
#pragma once

#include <optional>
#include <string>

#include "reference/numbers/tensor.h"

namespace rankdiff {

enum class Layout { contiguous, transposed, strided, offset };

struct View {
  DType dtype = DType::f32;
  Shape shape;
  Shape strides;            // in elements
  std::int64_t offset = 0;  // in elements
  std::string storage;      // little-endian bytes

  bool operator==(const View&) const = default;
};

// The strides of a dense tensor whose dimensions lie in memory in reverse order.
Shape column_major_strides(const Shape& shape);

// `salt` varies the guard bytes, so that a guard copied from another rank does not pass for an intact one.
View lay_out(const Tensor& tensor, Layout layout, int salt);

// Whether it is contiguous and aligned, as a new tensor is.
bool is_plain(const View& view);

// What an output buffer holds before the call.
Tensor poison(DType dtype, const Shape& shape);

// Nothing if the view reaches outside its storage.
std::optional<Tensor> read(const View& view);

// The first byte outside `before`'s elements that differs in `after`.
std::optional<std::size_t> damaged_guard(const View& before, const std::string& after);

}  // namespace rankdiff
