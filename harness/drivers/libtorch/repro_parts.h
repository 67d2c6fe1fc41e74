// The checks and the launcher of a stand-alone script. Each rank is a thread.
#ifndef RANKDIFF_REPRO_PARTS
#define RANKDIFF_REPRO_PARTS

#include <iostream>

#include "harness/drivers/libtorch/scope.h"

enum Outcome { kRight, kWrong, kUntested };

struct Script : Scope {
  int rank = 0;
  std::map<std::string, std::string> before;

  [[noreturn]] void leave(Outcome outcome, const std::string& why) const {
    std::cout << "rank " + std::to_string(rank) + ": " + why + "\n" << std::flush;
    std::_Exit(outcome);
  }

  static std::string from_hex(std::string_view hex) {
    std::string bytes;
    for (std::size_t i = 0; i < hex.size(); i += 2)
      bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
    return bytes;
  }

  void give(const std::string& name, at::ScalarType type, at::IntArrayRef shape, at::IntArrayRef strides,
            std::int64_t offset, std::string_view hex) {
    bind(name, type, shape, strides, offset, before[name] = from_hex(hex));
  }

  // The position of each element in its storage, in bytes.
  static std::vector<std::int64_t> places(const at::Tensor& tensor) {
    const auto width = static_cast<std::int64_t>(tensor.element_size());
    const at::Tensor all = at::arange(0, static_cast<std::int64_t>(tensor.storage().nbytes()), width);
    const at::Tensor own =
        all.as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset()).contiguous();
    return {own.data_ptr<std::int64_t>(), own.data_ptr<std::int64_t>() + own.numel()};
  }

  void expect_intact(const std::string& name, bool writable) {
    const at::Tensor& tensor = tensors.at(name);
    const std::string now = bytes_of(tensor);
    std::string wanted = before.at(name);
    for (const std::int64_t at : writable ? places(tensor) : std::vector<std::int64_t>())
      wanted.replace(at, tensor.element_size(), now, at, tensor.element_size());
    const auto changed = std::ranges::mismatch(now, wanted).in1;
    if (changed != now.end())
      leave(kWrong, "byte " + std::to_string(changed - now.begin()) + " of the storage of " + name +
                        " was overwritten");
  }

  // Each element must be that of one of the legal tensors, where any NaN matches any other. `open` has a 1
  // for each that may be anything.
  void expect(const std::string& name, const std::vector<std::string_view>& legal_hex, bool signed_zero,
              std::string_view open = "") {
    const at::Tensor& tensor = tensors.at(name);
    const std::size_t width = tensor.element_size();
    const std::string storage = bytes_of(tensor);
    const auto number = [&](std::string bytes) {
      return at::from_blob(bytes.data(), {}, tensor.scalar_type())
          .to(at::kComplexDouble)
          .item()
          .toComplexDouble();
    };
    const std::vector<std::int64_t> all = places(tensor);
    if (2 * width * all.size() != legal_hex[0].size()) leave(kWrong, name + " has another size");
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::string actual = storage.substr(all[i], width);
      const auto wanted = [&](std::string_view hex) {
        return from_hex(hex.substr(2 * width * i, 2 * width));
      };
      const auto allows = [&](std::string_view hex) {
        if (actual == wanted(hex)) return true;
        const c10::complex<double> a = number(actual);
        const c10::complex<double> b = number(wanted(hex));
        return (std::isnan(std::abs(a)) && std::isnan(std::abs(b))) || (!signed_zero && a == b);
      };
      if (std::ranges::any_of(legal_hex, allows) || (!open.empty() && open[i] == '1')) continue;
      leave(kWrong, c10::str("element ", i, " of ", name, ": expected ", number(wanted(legal_hex[0])),
                             ", actual ", number(actual), ", in other bits"));
    }
  }

  void expect_fact(const std::string& name, const std::string& value) {
    if (facts[name] != value) leave(kWrong, name + ": expected " + value + ", actual " + facts[name]);
  }

  template <typename Call>
  void attempt(Outcome if_it_throws, const Call& call) {
    try {
      call();
    } catch (const std::exception& error) {
      const std::string text = error.what();
      leave(if_it_throws, "the call throws: " + text.substr(0, text.find('\n')));
    }
  }
};

template <typename Case>
int run_ranks(const std::string& store_file, int first, int world, bool on_gpu, bool needs_group) {
  std::vector<Case> cases(world);
  std::vector<std::thread> threads;
  for (int rank = first; rank < world; ++rank) {
    threads.emplace_back([&, rank] {
      Case& own = cases[rank];
      own.rank = rank;
      own.attempt(kUntested, [&] {
        if (on_gpu) own.device = at::Device(at::kCUDA, static_cast<c10::DeviceIndex>(rank));
        const c10::DeviceGuard guard(own.device);
        own.store = c10::make_intrusive<c10d::FileStore>(store_file, world);
        if (needs_group) own.group = make_group(own.store, rank - first, world - first, own.device);
        own.run();
      });
    });
  }
  for (std::thread& thread : threads) thread.join();
  std::_Exit(kRight);
}

#endif
