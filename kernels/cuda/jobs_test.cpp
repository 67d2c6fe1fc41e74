// Each test runs twice: with a loop on the host in place of the grid, and on a GPU, or else is skipped.
#include "kernels/cuda/jobs.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>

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

INSTANTIATE_TEST_SUITE_P(Host, Jobs, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Gpu, Jobs, testing::Values(true));

}  // namespace
}  // namespace rankdiff::cuda
