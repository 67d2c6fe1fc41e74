// Times the CUDA kernels against a device-to-device copy in the same run. Exits with 77 without a GPU.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "kernels/cuda/device.h"
#include "kernels/cuda/jobs.h"

namespace rankdiff::cuda {
namespace {

constexpr std::uint64_t kBytes = std::uint64_t{1} << 30;
constexpr int kRepetitions = 9;
constexpr int kLaunches = 10;

struct Subject {
  const char* name;
  double traffic;  // the bytes that it reads and writes
  std::function<void()> enqueue;
  std::vector<double> seconds;
};

void measure(std::vector<Subject>& subjects, const Device& device) {
  for (int repetition = 0; repetition < kRepetitions; ++repetition) {
    for (Subject& subject : subjects) {
      device.synchronize();
      const auto start = std::chrono::steady_clock::now();
      for (int launch = 0; launch < kLaunches; ++launch) subject.enqueue();
      device.synchronize();
      subject.seconds.push_back(
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / kLaunches);
    }
  }
  for (Subject& subject : subjects) std::ranges::sort(subject.seconds);
}

void run_benchmark() {
  Device device(0);
  const Memory source = device.allocate(kBytes);
  const Memory target = device.allocate(kBytes);
  std::string bytes;
  for (std::uint32_t i = 0; i < kTableBytes; ++i) bytes += static_cast<char>(random_word(1, i) >> 8);
  const Memory table = device.upload(bytes);
  const Differences none;
  const Memory total = device.upload({reinterpret_cast<const char*>(&none), sizeof none});

  const Stretch stretch{source.get(), kBytes, table.get(), 1};
  std::vector<Subject> subjects = {
      {"copy", 2.0 * kBytes, [&] { device.copy(target.get(), source.get(), kBytes); }},
      {"generate", kBytes, [&] { device.launch(Generate{stretch}); }},
      {"compare", kBytes, [&] {
         device.launch(Compare{stretch, reinterpret_cast<Differences*>(total.get())});
       }}};
  measure(subjects, device);

  const auto bandwidth = [](const Subject& subject) {
    return subject.traffic / subject.seconds[kRepetitions / 2];
  };
  fmt::print("{}, driver {}; medians of {}\n{:<14}{:>10}{:>10}{:>12}\n", inventory().names[0],
             inventory().driver, kRepetitions, "", "ms", "GB/s", "of a copy");
  for (const Subject& subject : subjects)
    fmt::print("{:<14}{:>10.3f}{:>10.0f}{:>12.3f}\n", subject.name, subject.seconds[kRepetitions / 2] * 1e3,
               bandwidth(subject) / 1e9, bandwidth(subject) / bandwidth(subjects[0]));
}

}  // namespace
}  // namespace rankdiff::cuda

int main() {
  try {
    rankdiff::cuda::run_benchmark();
    return 0;
  } catch (const std::exception& error) {
    const bool skipped = dynamic_cast<const rankdiff::cuda::Unavailable*>(&error) != nullptr;
    static_cast<void>(std::fprintf(stderr, "%s: %s\n", skipped ? "skipped" : "failed", error.what()));
    return skipped ? 77 : 1;
  }
}
