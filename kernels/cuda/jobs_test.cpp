// Each test runs twice: with a loop on the host in place of the grid, and on a GPU, or else is skipped.
#include "kernels/cuda/jobs.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "kernels/cuda/device.h"

namespace rankdiff::cuda {
namespace {

class Jobs : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!GetParam()) return;
    if (inventory().names.empty()) GTEST_SKIP() << "no GPU found";
    if (kernel_image().empty()) GTEST_SKIP() << "built without the CUDA Toolkit";
    device_ = std::make_unique<Device>(0);
  }

  template <typename T>
  T* put(const std::vector<T>& values) {
    const std::size_t size = values.size() * sizeof(T);
    if (device_) {
      memory_.push_back(device_->upload({reinterpret_cast<const char*>(values.data()), size}));
    } else {
      memory_.emplace_back(static_cast<std::uint8_t*>(std::memcpy(std::malloc(size), values.data(), size)),
                           std::free);
    }
    return reinterpret_cast<T*>(memory_.back().get());
  }

  template <typename T>
  std::vector<T> get(const T* from, std::size_t count) {
    std::vector<T> values(count);
    const std::size_t size = count * sizeof(T);
    std::memcpy(static_cast<void*>(values.data()),
                device_ ? device_->download(from, size).data() : static_cast<const void*>(from), size);
    return values;
  }

  template <typename Job>
  void launch(const Job& job) {
    if (device_) return device_->launch(job);
    for (std::uint64_t thread = 37; thread-- > 0;) job({thread, 37});
  }

 private:
  std::unique_ptr<Device> device_;
  std::vector<Memory> memory_;
};

std::vector<std::uint8_t> random_bytes(std::size_t count, std::uint32_t seed) {
  std::vector<std::uint8_t> bytes;
  for (std::uint32_t i = 0; i < count; ++i) bytes.push_back(random_word(seed, i) >> 8);
  return bytes;
}

TEST_P(Jobs, GenerateWritesTheStreamAndNothingElse) {
  const std::vector<std::uint8_t> table = random_bytes(kTableBytes, 1);
  for (const std::uint64_t start : {16, 19}) {
    for (const std::uint64_t size : {0, 1, 16, 5003}) {
      std::vector<std::uint8_t> wanted(6000, 0xa5);
      std::uint8_t* memory = put(wanted);
      launch(Generate{{memory + start, size, put(table), 7}});
      for (std::uint32_t i = 0; i < size; ++i)
        wanted[start + i] = table[(16 * random_word(7, i / 512) + i) % 4096];
      EXPECT_EQ(get(memory, wanted.size()), wanted) << start << " " << size;
    }
  }
}

TEST_P(Jobs, CompareFindsTheFirstDifferenceAndCountsThemAll) {
  const std::uint8_t* table = put(random_bytes(kTableBytes, 2));
  for (const std::uint64_t start : {0, 3}) {
    const Stretch right{put(std::vector<std::uint8_t>(6000)) + start, 5003, table, 9};
    launch(Generate{right});
    for (const std::vector<std::size_t>& flipped :
         {std::vector<std::size_t>{}, {0}, {5002}, {1039, 1040, 4999}}) {
      std::vector<std::uint8_t> bytes = get(right.data - start, 6000);
      for (const std::size_t at : flipped) bytes[start + at] ^= 1;
      Differences* total = put(std::vector<Differences>(1));
      launch(Compare{{put(bytes) + start, right.size, table, right.seed}, total});
      EXPECT_EQ(get(total, 1)[0].count, flipped.size());
      EXPECT_EQ(get(total, 1)[0].first, flipped.empty() ? ~0ULL : flipped[0]);
    }
  }
}

TEST_P(Jobs, NarrowGivesTheReferencesBits) {
  std::vector<std::uint32_t> values;  // every tie of every format, with both its neighbours
  for (std::uint32_t high = 0; high < 1U << 20;
       high += high % 8 == 0 && (high >> 11 & 0xff) - 100 > 45 ? 8 : 1)
    values.insert(values.end(), {(high << 12) - 1, high << 12, (high << 12) + 1});
  const std::uint32_t* inputs = put(values);
  for (const DType to :
       {DType::f16, DType::bf16, DType::e4m3fn, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz}) {
    for (const bool saturate : {false, true}) {
      const std::size_t width = format_of(to).bytes;
      std::uint8_t* out = put(std::vector<std::uint8_t>(width * values.size()));
      launch(Narrow{inputs, values.size(), NarrowFormat(to), saturate, out});
      const std::vector<std::uint8_t> bytes = get(out, width * values.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        Bits actual = 0;
        std::memcpy(&actual, &bytes[i * width], width);
        const Bits wanted =
            saturate ? saturating_cast(values[i], DType::f32, to) : cast(values[i], DType::f32, to);
        if (actual != wanted)
          FAIL() << format_of(to).name << " of " << std::hex << values[i] << " is " << actual;
      }
    }
  }
}

TEST_P(Jobs, ScaledGemmGivesTheReferencesBits) {
  const auto placed = [&](const Quantized& matrix) {
    return ScaledMatrix{
        put(std::vector<std::uint8_t>(matrix.data.elements.begin(), matrix.data.elements.end())),
        put(matrix.scales), matrix.scales.size(), NarrowFormat(matrix.data.dtype)};
  };
  for (const DType dtype : {DType::e4m3fn, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz}) {
    Quantized a{{dtype, {256, 3}}};  // each pattern leads a row
    for (Bits bits = 0; bits < 256; ++bits) {
      a.data.elements.insert(a.data.elements.end(), {bits, 0x31, 0xb3});
      a.scales.push_back(0.3F + static_cast<float>(bits));
    }
    const Quantized b{{DType::e4m3fn, {2, 3}, {0x39, 0x41, 0x03, 0xc7, 0x00, 0x7e}}, {1.7F, 0.01F}};
    for (const Unscaling unscaling : {Unscaling::divide_first, Unscaling::multiply_first,
                                      Unscaling::together_last, Unscaling::in_turn_last}) {
      float* out = put(std::vector<float>(512));
      launch(ScaledGemm{placed(a), placed(b), 3, unscaling, out});
      EXPECT_EQ(tensor_of(get(out, 512), {256, 2}), scaled_gemm(a, b, unscaling)) << format_of(dtype).name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Host, Jobs, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Gpu, Jobs, testing::Values(true));

}  // namespace
}  // namespace rankdiff::cuda
