// The kernels against torch, the C library and the reference, on one thread and the same data. It ends with
// the ratios of the medians. Usage: kernels_benchmark PYTHON [ELEMENTS] [Google Benchmark's flags]
#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <hwy/targets.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>

#include "kernels/kernels.h"
#include "kernels/tensors.h"

namespace rankdiff {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kSide = 256;

// A Python process that times one of torch's operations whenever it is asked to.
class Torch {
 public:
  explicit Torch(const std::map<std::string, std::string>& files, const std::string& python) {
    std::string name = fs::temp_directory_path() / "rankdiff-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
    folder_ = name;
    for (const auto& [file, bytes] : files) std::ofstream(folder_ / file, std::ios::binary) << bytes;
    ::mkfifo((folder_ / "requests").c_str(), 0600);
    answers_ = ::popen(
        fmt::format("'{0}' -B '{1}' '{2}' <'{2}/requests'", python, RANKDIFF_TORCH_SIDE, name).c_str(), "r");
    requests_.open(folder_ / "requests");
  }
  Torch(const Torch&) = delete;
  Torch& operator=(const Torch&) = delete;
  ~Torch() {
    requests_.close();
    ::pclose(answers_);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string answer() {
    std::array<char, 100> line{};
    if (std::fgets(line.data(), line.size(), answers_) == nullptr)
      throw std::runtime_error("torch does not answer");
    return {line.data(), std::strcspn(line.data(), "\n")};
  }

  double seconds_for(const std::string& operation) {
    requests_ << operation << std::endl;
    return std::stod(answer());
  }

 private:
  fs::path folder_;
  std::ofstream requests_;
  FILE* answers_ = nullptr;
};

class Medians : public benchmark::ConsoleReporter {
 public:
  Medians() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name != "median") continue;
      times[run.run_name.function_name] = run.GetAdjustedRealTime();
      ConsoleReporter::ReportRuns({run});
    }
  }

  std::map<std::string, double> times;
};

template <typename T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void add_timed(const std::string& name, const std::function<void()>& work) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [work](benchmark::State& state) {
                                 while (state.KeepRunning()) {
                                   work();
                                   benchmark::ClobberMemory();
                                 }
                               })
      ->UseRealTime()
      ->Unit(benchmark::kMicrosecond)
      ->Repetitions(9)
      ->MinTime(0.1);
}

int run_benchmarks(const std::string& python, std::size_t elements) {
  if (elements < 2 * kSide * kSide) throw std::runtime_error("it takes at least 131072 elements");
  // Both signs, and magnitudes from 2^-8 to 2^8: what a scaled tensor holds.
  std::vector<std::uint32_t> words(elements);
  kernels::generate(1, 0, words);
  for (std::uint32_t& word : words) word = (word & 0x87ffffff) + (119 << 23);
  std::vector<float> values(elements);
  std::memcpy(values.data(), words.data(), 4 * elements);
  std::vector<std::uint32_t> scratch(elements);
  const auto operand = [&](std::int64_t first) {
    const Tensor wide{
        DType::f32, {kSide, kSide}, {words.begin() + first, words.begin() + first + kSide * kSide}};
    return Quantized{cast(wide, DType::e4m3fn), std::vector<float>(kSide, 2)};
  };
  const Quantized a = operand(0);
  const Quantized b = operand(kSide * kSide);
  const auto packed = [](const Quantized& matrix) {
    return std::string(matrix.data.elements.begin(), matrix.data.elements.end());
  };
  Torch torch({{"values", bytes_of(words)}, {"a", packed(a)}, {"b", packed(b)}}, python);
  benchmark::AddCustomContext("torch", torch.answer());
  benchmark::AddCustomContext("instruction set", hwy::TargetName(hwy::SupportedAndGeneratedTargets().at(0)));

  for (const DType to : {DType::e4m3fn, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz})
    add_timed(std::string(format_of(to).name),
              [&, to] { kernels::narrow(words, to, false, scratch.data()); });
  add_timed("amax", [&] { benchmark::DoNotOptimize(kernels::amax(values)); });
  add_timed("compare", [&] {
    benchmark::DoNotOptimize(kernels::first_difference(words.data(), values.data(), 4 * elements));
  });
  add_timed("compare/memcmp",
            [&] { benchmark::DoNotOptimize(std::memcmp(words.data(), values.data(), 4 * elements)); });
  add_timed("generate", [&] { kernels::generate(1, 0, scratch); });
  add_timed("generate/memcpy", [&] { std::memcpy(scratch.data(), words.data(), 4 * elements); });
  add_timed("gemm", [&] { benchmark::DoNotOptimize(kernels::scaled_gemm(a, b, Unscaling::multiply_first)); });
  add_timed("gemm/reference",
            [&] { benchmark::DoNotOptimize(scaled_gemm(a, b, Unscaling::multiply_first)); });
  for (const std::string name :
       {"e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "amax", "compare", "generate", "gemm"}) {
    benchmark::RegisterBenchmark((name + "/torch").c_str(),
                                 [&torch, name](benchmark::State& state) {
                                   while (state.KeepRunning())
                                     state.SetIterationTime(torch.seconds_for(name));
                                 })
        ->UseManualTime()
        ->Unit(benchmark::kMicrosecond)
        ->Repetitions(9)
        ->MinTime(0.1);
  }

  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);
  for (const auto& [name, time] : medians.times) {
    const std::size_t slash = name.find('/');
    const auto kernel = medians.times.find(name.substr(0, slash));
    if (slash != std::string::npos && kernel != medians.times.end())
      fmt::print("{:<9} {:6.2f} times as fast as {}\n", kernel->first, time / kernel->second,
                 name.substr(slash + 1));
  }
  return 0;
}

}  // namespace
}  // namespace rankdiff

int main(int argc, char** argv) {
  try {
    std::string interleave = "--benchmark_enable_random_interleaving=true";
    std::vector<char*> arguments(argv, argv + argc);
    arguments.insert(arguments.begin() + 1, interleave.data());
    int count = argc + 1;
    benchmark::Initialize(&count, arguments.data());
    if (count != 2 && count != 3) throw std::runtime_error("name a Python that has torch");
    return rankdiff::run_benchmarks(arguments[1], count == 3 ? std::stoul(arguments[2]) : 1 << 20);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "kernels_benchmark: %s\n", error.what()));
    return 2;
  }
}
