// The long test. `check FORMAT` casts all 2^32 patterns of f32 with the reference, and with the kernel on
// every instruction set. `write FORMAT` writes the kernel's results to stdout, for an outside check.
#include <hwy/targets.h>

#include <cstdio>
#include <numeric>
#include <vector>

#include "kernels/kernels.h"

namespace rankdiff {
namespace {

constexpr std::size_t kBlock = 1 << 16;
constexpr std::uint64_t kPatterns = std::uint64_t{1} << 32;

std::vector<std::uint8_t> by_kernel(std::uint64_t first, DType to, bool saturate) {
  static std::vector<std::uint32_t> patterns(kBlock, 1);
  if (patterns[0] != first) std::iota(patterns.begin(), patterns.end(), static_cast<std::uint32_t>(first));
  std::vector<std::uint8_t> bytes(kBlock * format_of(to).bytes);
  kernels::narrow(patterns, to, saturate, bytes.data());
  return bytes;
}

bool agrees(DType to) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  const std::size_t width = format_of(to).bytes;
  std::vector<std::uint8_t> plain(kBlock * width);
  std::vector<std::uint8_t> saturated(kBlock * width);
  for (std::uint64_t first = 0; first < kPatterns; first += kBlock) {
    Bits previous = ~Bits{0};
    Bits limited = 0;
    for (std::size_t i = 0; i < kBlock; ++i) {
      const Bits bits = cast(first + i, DType::f32, to);
      // Saturation depends only on the plain result, the sign, and whether the input is NaN.
      if (bits != previous || i < 2) limited = saturating_cast(first + i, DType::f32, to);
      previous = bits;
      for (std::size_t byte = 0; byte < width; ++byte) {
        plain[i * width + byte] = static_cast<std::uint8_t>(bits >> 8 * byte);
        saturated[i * width + byte] = static_cast<std::uint8_t>(limited >> 8 * byte);
      }
    }
    for (const std::int64_t target : targets) {
      hwy::SetSupportedTargetsForTest(target);
      if (by_kernel(first, to, false) == plain && (!is_fp8(to) || by_kernel(first, to, true) == saturated))
        continue;
      std::printf("%s differs on %s, in the block from 0x%08x\n", format_of(to).name.data(),
                  hwy::TargetName(target), static_cast<unsigned>(first));
      return false;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  std::printf("%s: all patterns agree on", format_of(to).name.data());
  for (const std::int64_t target : targets) std::printf(" %s", hwy::TargetName(target));
  std::printf("\n");
  return true;
}

int run(const std::vector<std::string_view>& arguments) {
  const std::optional<DType> to = dtype_named(arguments.size() == 2 ? arguments[1] : "");
  if (!to || !is_floating(*to) || format_of(*to).bytes > 2 ||
      (arguments[0] != "check" && arguments[0] != "write")) {
    std::puts("usage: every_cast check|write f16|bf16|e4m3fn|e5m2|e4m3fnuz|e5m2fnuz");
    return 2;
  }
  if (arguments[0] == "check") return agrees(*to) ? 0 : 1;
  for (std::uint64_t first = 0; first < kPatterns; first += kBlock) {
    const std::vector<std::uint8_t> bytes = by_kernel(first, *to, false);
    if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size()) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace rankdiff

int main(int argc, char** argv) { return rankdiff::run({argv + 1, argv + argc}); }
