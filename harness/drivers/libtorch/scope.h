// What the calls of the LibTorch driver work on. Its stand-alone scripts hold this text too.
#ifndef RANKDIFF_SCOPE
#define RANKDIFF_SCOPE

#include <ATen/ATen.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <thread>
#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

using Tensors = std::vector<at::Tensor>;
using Work = c10::intrusive_ptr<c10d::Work>;
using Group = c10::intrusive_ptr<c10d::Backend>;
using Store = c10::intrusive_ptr<c10d::Store>;

inline Group make_group(const Store& store, int rank, int size, at::Device device) {
#ifdef USE_C10D_NCCL
  if (device.is_cuda()) return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size);
#endif
#ifdef USE_C10D_GLOO
  const auto options = c10d::ProcessGroupGloo::Options::create();
  options->devices.push_back(c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1"));
  if (device.is_cpu()) return c10::make_intrusive<c10d::ProcessGroupGloo>(store, rank, size, options);
#endif
  throw std::logic_error("this was compiled without the backend");
}

struct Scope {
  at::Device device = at::kCPU;
  Store store;
  Group group;

  c10d::ReduceOp op = c10d::ReduceOp::SUM;
  int root = 0;
  std::vector<std::int64_t> input_splits, output_splits;
  at::ScalarType dtype = at::kFloat;
  bool fast_accum = false;

  std::map<std::string, at::Tensor> tensors;
  std::map<std::string, std::string> facts;
  Tensors inputs, outputs;
  std::deque<std::vector<Tensors>> lists;

  void bind(const std::string& name, at::ScalarType type, at::IntArrayRef shape, at::IntArrayRef strides,
            std::int64_t offset, std::string_view bytes) {
    const at::Tensor raw = at::empty({std::ssize(bytes)}, at::kByte);
    std::memcpy(raw.data_ptr(), bytes.data(), bytes.size());
    tensors[name] =
        at::empty({0}, at::dtype(type).device(device)).set_(raw.to(device).storage(), offset, shape, strides);
    if (name.starts_with("inputs[")) inputs.push_back(tensors[name]);
    if (name.starts_with("outputs[")) outputs.push_back(tensors[name]);
  }

  [[nodiscard]] static std::string bytes_of(const at::Tensor& tensor) {
    const at::Tensor raw = at::empty({0}, tensor.options().dtype(at::kByte)).set_(tensor.storage()).cpu();
    return {static_cast<const char*>(raw.data_ptr()), raw.nbytes()};
  }

  template <typename Options>
  [[nodiscard]] Options options() const {
    Options made;
    if constexpr (requires { made.reduceOp; }) made.reduceOp = op;
    if constexpr (requires { made.rootRank; }) made.rootRank = root;
    return made;
  }

  // The list cut into lists of this many tensors; by default, as the only one.
  std::vector<Tensors>& nested(const Tensors& list, std::size_t width = SIZE_MAX) {
    std::vector<Tensors>& parts = lists.emplace_back();
    for (std::size_t i = 0; i < list.size(); ++i)
      (i % width == 0 ? parts.emplace_back() : parts.back()).push_back(list[i]);
    return parts;
  }

  std::vector<Work> send_from_root() {
    if (group->getRank() != root) return {group->recv(outputs, root, 0)};
    std::vector<Work> works;
    for (int member = 0; member < group->getSize(); ++member) {
      if (member != root) works.push_back(group->send(nested({inputs.at(member)})[0], member, 0));
    }
    return works;
  }

  // The root signs in late, so a barrier that does not wait finds it missing.
  Work sign_in_then_barrier() {
    const std::string key =
        "barrier " + std::to_string(store->add("barriers of " + std::to_string(group->getRank()), 1));
    std::this_thread::sleep_for(std::chrono::milliseconds(group->getRank() == root ? 50 : 0));
    store->add(key, 1);
    c10d::BarrierOptions where;
    if (device.is_cuda()) where.device_ids = {device.index()};
    Work work = group->barrier(where);
    finish(work);
    facts["arrived"] = std::to_string(store->add(key, 0));
    return work;
  }

  void synchronize() const {
#ifdef USE_C10D_NCCL
    if (device.is_cuda()) c10::cuda::device_synchronize();
#endif
  }

  void finish(const std::vector<Work>& works) {
    for (const Work& work : works) work->wait();
    synchronize();
    facts["completed"] =
        std::ranges::all_of(works, [](const Work& work) { return work->isCompleted(); }) ? "True" : "False";
  }
  void finish(const Work& work) { finish(std::vector{work}); }
  void finish(const at::Tensor& output) {
    synchronize();
    tensors["output"] = output;
  }
};

#endif
