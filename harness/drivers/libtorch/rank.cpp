// The LibTorch driver's program. It is not part of rankdiff's build: compile.cpp builds it against each
// torch.
#include <ATen/Parallel.h>
#include <dlfcn.h>

#include <mutex>
#include <sstream>

#include "harness/drivers/libtorch/calls.h"
#include "harness/drivers/libtorch/scope.h"
#include "harness/drivers/native/server.h"

namespace rankdiff::native {
namespace {

// `group` is of a dependent type here, so that a method which the build lacks is no compile error.
template <typename Dependent>
struct Calls : Scope {
  void call(const std::string& line) {
    Dependent& group = Scope::group;
#define RANKDIFF_TRY(name, ...)                                          \
  if constexpr (requires { __VA_ARGS__; }) {                             \
    if (line == "finish(" #__VA_ARGS__ ");") return finish(__VA_ARGS__); \
  }
    RANKDIFF_LIBTORCH_CALLS(RANKDIFF_TRY)
#undef RANKDIFF_TRY
    const std::size_t start = line.find('>') + 1;
    throw Missing("the build has no Backend::" + line.substr(start, line.find('(', start) - start));
  }
};

at::ScalarType dtype_named(const std::string& name) {
  for (int code = 0; code < static_cast<int>(at::ScalarType::Undefined); ++code) {
    if (c10::toString(static_cast<at::ScalarType>(code)) == name) return static_cast<at::ScalarType>(code);
  }
  throw Missing("the build has no type " + name);
}

std::vector<std::int64_t> numbers_in(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  std::istringstream words(text);
  return {std::istream_iterator<std::int64_t>(words), {}};
}

// A line such as "root = 1;".
void assign(Scope& scope, const std::string& line) {
  using Op = c10d::ReduceOp;
  static const std::map<std::string, Op::RedOpType> ops = {
      {"SUM", Op::SUM},         {"AVG", Op::AVG},   {"MAX", Op::MAX}, {"MIN", Op::MIN},
      {"PRODUCT", Op::PRODUCT}, {"BAND", Op::BAND}, {"BOR", Op::BOR}, {"BXOR", Op::BXOR}};
  const std::string name = line.substr(0, line.find(' '));
  const std::size_t last_word = line.find_last_of(" :") + 1;
  const std::string value = line.substr(last_word, line.size() - last_word - 1);
  if (name == "op") scope.op = ops.at(value);
  if (name == "root") scope.root = std::stoi(value);
  if (name == "dtype") scope.dtype = dtype_named(value);
  if (name == "fast_accum") scope.fast_accum = true;
  if (name == "input_splits") scope.input_splits = numbers_in(line);
  if (name == "output_splits") scope.output_splits = numbers_in(line);
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> markers) {
  return std::ranges::any_of(markers,
                             [&](std::string_view marker) { return text.find(marker) != text.npos; });
}

// python/rankdiff_refusal.py does the same for the drivers in Python.
bool is_refusal(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) == nullptr &&
         dynamic_cast<const std::out_of_range*>(&error) == nullptr &&
         !has_any(error.what(),
                  {"INTERNAL ASSERT", "report a bug", "CUDA error", "cuda error", "driver error",
                   "system error", "internal error", "out of memory", "allocate memory", "Connection closed",
                   "Connection reset", "imed out", "remote process exited"});
}

class LibTorchRank : public Rank {
 public:
  explicit LibTorchRank(const Seat& seat)
      : seat_(seat), store_(c10::make_intrusive<c10d::FileStore>(seat.store, seat.world)) {
    at::set_num_threads(1);
#ifdef USE_C10D_NCCL
    if (seat.backend != "nccl") return;
    device_ = at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(seat.gpu));
    c10::cuda::set_device(device_.index());
#endif
  }

  // Its first number is the first member of the group.
  void set_up(const std::string& setup) override {
    scope_.device = device_;
    const int first = setup.empty() ? seat_.world : static_cast<int>(numbers_in(setup).at(0));
    if (seat_.rank < first) return;
    scope_.store = c10::make_intrusive<c10d::PrefixStore>(std::to_string(first), store_);
    if (!groups_.contains(first)) {
      Group made = make_group(scope_.store, seat_.rank - first, seat_.world - first, device_);
      const std::lock_guard lock(mutex_);
      groups_[first] = std::move(made);
    }
    scope_.group = groups_.at(first);
  }

  void run(const std::string& body, const std::vector<Datum>& buffers) override {
    for (const Datum& buffer : buffers)
      scope_.bind(buffer.name, dtype_named(buffer.dtype), buffer.shape, buffer.strides, buffer.offset,
                  buffer.storage);
    std::istringstream lines(body);
    for (std::string line; std::getline(lines, line);)
      line.starts_with("finish(") ? scope_.call(line) : assign(scope_, line);
  }

  // As in python/rankdiff_gpu.py.
  Aftermath recover(const std::exception& error) override {
    if (device_.is_cpu()) return {is_refusal(error), false};
    const bool sticks =
        has_any(error.what(), {"CUDA error"}) ||
        (has_any(error.what(), {"NCCL error", "NCCL Error"}) && !has_any(error.what(), {"invalid argument"}));
    const std::optional<bool> was_open = discard_open_group(RTLD_DEFAULT);
    return {is_refusal(error),
            sticks || !was_open || (*was_open && !has_any(error.what(), {"Unconvertible NCCL type"}))};
  }

  std::optional<Datum> observe(const std::string& name) override {
    if (scope_.facts.contains(name)) return Datum{name, scope_.facts[name]};
    if (!scope_.tensors.contains(name)) return std::nullopt;
    const at::Tensor& tensor = scope_.tensors[name];
    return Datum{name,
                 "",
                 c10::toString(tensor.scalar_type()),
                 tensor.sizes().vec(),
                 tensor.strides().vec(),
                 tensor.storage_offset(),
                 Scope::bytes_of(tensor)};
  }

  void forget() override { scope_ = {}; }

  void abort() override {
#ifdef USE_C10D_NCCL
    const std::lock_guard lock(mutex_);
    for (const auto& [first, group] : groups_) {
      if (auto* nccl = dynamic_cast<c10d::ProcessGroupNCCL*>(group.get())) nccl->abort();
    }
#endif
  }

 private:
  Seat seat_;
  Store store_;
  at::Device device_ = at::kCPU;
  std::mutex mutex_;
  std::map<int, Group> groups_;
  Calls<Group> scope_;
};

Hello describe(Hello hello) {
#ifdef USE_C10D_GLOO
  hello.backends.emplace_back("gloo");
#else
  hello.lacks["gloo"] =
      "the LibTorch driver needs Gloo's headers, which the build lacks; install libgloo-dev";
#endif
#ifdef USE_C10D_NCCL
  hello.backends.emplace_back("nccl");
  hello.gpus = count_in_child([] { return c10::cuda::device_count(); });
  int code = 0;
  const auto get_version = reinterpret_cast<int (*)(int*)>(::dlsym(RTLD_DEFAULT, "ncclGetVersion"));
  if (get_version != nullptr && get_version(&code) == 0) hello.nccl = spell_nccl_version(code);
#elif defined(RANKDIFF_LACKS_CUDA_HEADERS)
  hello.lacks["nccl"] =
      "the LibTorch driver needs the headers of CUDA and NCCL; put the CUDA Toolkit's nvcc on PATH";
#endif
  return hello;
}

}  // namespace
}  // namespace rankdiff::native

int main(int argc, char** argv) {
  using namespace rankdiff::native;
  if (argc != 5) return 2;
  return serve(
      argv[1],
      [&] {
        return describe({argv[2], argv[3], argv[4]});
      },
      [](const Seat& seat) { return std::make_unique<LibTorchRank>(seat); });
}
