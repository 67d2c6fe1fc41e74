#include "cases/core/storage.h"

#include <gtest/gtest.h>

#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

TEST(Storage, EveryLayoutReadsBack) {
  for (const Layout layout : {Layout::contiguous, Layout::transposed, Layout::strided, Layout::offset}) {
    for (const Shape& shape : {Shape{}, {0, 3}, {2, 3}, {2, 1, 3}}) {
      const Tensor tensor = counting(shape, 1, DType::i16);
      EXPECT_EQ(read(lay_out(tensor, layout, 0)), tensor);
    }
  }
}

TEST(Storage, LayoutsHaveTheirStrides) {
  const Tensor tensor = counting({2, 3});
  EXPECT_EQ(lay_out(tensor, Layout::transposed, 0).strides, (Shape{1, 2}));
  EXPECT_EQ(lay_out(tensor, Layout::strided, 0).strides, (Shape{6, 2}));
  EXPECT_EQ(lay_out(tensor, Layout::offset, 0).offset % 2, 1);
}

TEST(Storage, EveryByteOutsideTheElementsIsAGuard) {
  const View view = lay_out(counting({3}, 1, DType::u8), Layout::strided, 0);
  for (std::size_t byte = 0; byte < view.storage.size(); ++byte) {
    std::string after = view.storage;
    after[byte] = '\0';
    const bool is_element = byte == 64 || byte == 66 || byte == 68;
    EXPECT_EQ(damaged_guard(view, after), is_element ? std::nullopt : std::optional(byte));
  }
}

TEST(Storage, AnotherRanksGuardsDoNotPass) {
  EXPECT_TRUE(damaged_guard(lay_out(counting({3}), Layout::strided, 0),
                            lay_out(counting({3}), Layout::strided, 1).storage));
}

TEST(Storage, AViewBeyondItsStorageIsNotRead) {
  EXPECT_FALSE(read({DType::f32, {3}, {1}, 0, std::string(11, 'x')}));
}

}  // namespace
}  // namespace rankdiff
