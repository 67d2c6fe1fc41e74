// A rank of the NCCL driver: it takes the steps that nccl.h lists.
#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <span>

#include "harness/drivers/nccl/communicator.h"
#include "harness/drivers/nccl/nccl.h"
#include "kernels/cuda/jobs.h"

namespace rankdiff::nccl {
namespace {

using native::Datum;

struct Held {
  cuda::Memory memory;
  Datum datum;             // of a buffer that the harness sent
  std::int64_t start = 0;  // of its elements, in bytes
};

std::int64_t width_of(const std::string& type) {
  return std::ranges::find(kFormats, type, [](const Format& format) { return nccl_dtype_name(format.dtype); })
      ->bytes;
}

class NcclRank : public native::Rank {
 public:
  NcclRank(const Library& library, const native::Seat& seat)
      : library_(library), seat_(seat), device_(seat.gpu) {}

  // NCCL reads its variables when a communicator is made, so each set-up has its own.
  void set_up(const std::string& setup) override {
    communicator_ = nullptr;
    setup_ = setup;
    if (!communicators_.contains(setup)) {
      std::unique_ptr<Communicator> made = connect(setup);
      const std::lock_guard lock(mutex_);
      communicators_[setup] = std::move(made);
    }
    communicator_ = communicators_.at(setup).get();
  }

  void run(const std::string& body, const std::vector<Datum>& buffers) override try {
    for (const Datum& buffer : buffers)
      held_[buffer.name] = {device_.upload(buffer.storage), buffer, buffer.offset * width_of(buffer.dtype)};
    const Strings lines = split(body, '\n');
    const auto graph = std::ranges::find(lines, "graph");
    const auto launch = std::ranges::find(lines, "launch");
    take_steps({lines.begin(), graph});
    if (graph != lines.end()) {
      resources_.push_back(device_.launch_as_graph([&] { take_steps({graph + 1, launch}); }));
      take_steps({launch + 1, lines.end()});
    }
    for (const char* name : {"output_errors", "input_errors", "guard_errors"})
      facts_.try_emplace(name, "None");
  } catch (const cuda::Unavailable& error) {
    throw native::Lacking(error.what());
  }

  // By NCCL's user guide, an invalid argument has no effect, and an invalid usage is fatal only for the
  // communicator. Any other error is a fault, and may stick to the process.
  native::Aftermath recover(const std::exception& error) override {
    const auto* failed = dynamic_cast<const NcclError*>(&error);
    const int code = failed != nullptr && communicator_ != nullptr ? failed->code : 0;
    is_spent_ = code == kInvalidUsage;
    const bool is_refusal = is_spent_ || code == kInvalidArgument;
    return {is_refusal, !is_refusal};
  }

  std::optional<Datum> observe(const std::string& name) override {
    if (facts_.contains(name)) return Datum{name, facts_[name]};
    if (!held_.contains(name) || !facts_.contains("completed"))
      return std::nullopt;  // else the stream may never be idle
    Datum datum = held_[name].datum;
    datum.storage = device_.download(held_[name].memory.get(), datum.storage.size());
    return datum;
  }

  void forget() override {
    if (is_spent_) communicator_->abort();
    resources_.clear();
    held_.clear();
    facts_.clear();
    const std::lock_guard lock(mutex_);
    if (std::exchange(is_spent_, false)) communicators_.erase(setup_);
  }

  void abort() override {
    const std::lock_guard lock(mutex_);
    for (const auto& [setup, communicator] : communicators_) {
      if (communicator) communicator->abort();
    }
  }

 private:
  // Null for a rank that is not a member.
  std::unique_ptr<Communicator> connect(const std::string& setup) {
    std::map<std::string, std::optional<std::string>> inherited;
    std::unique_ptr<Communicator> made;
    for (const std::string& line : split(setup, '\n')) {
      const Strings words = split(line, ' ');
      if (words[0] == "setenv") {
        const char* old = std::getenv(words.at(1).c_str());
        inherited[words[1]] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
        ::setenv(words[1].c_str(), words.at(2).c_str(), 1);
      } else if (const int first = words[0] == "communicator" ? std::stoi(words.at(1)) : seat_.world;
                 seat_.rank >= first) {
        made = std::make_unique<Communicator>(
            library_, device_, seat_.rank - first, seat_.world - first,
            fmt::format("{}-{}-{}", seat_.store, stable_hash(setup), ++times_made_[setup]));
      }
    }
    for (const auto& [name, old] : inherited)
      old ? ::setenv(name.c_str(), old->c_str(), 1) : ::unsetenv(name.c_str());
    return made;
  }

  std::uint8_t* locate(const std::string& place) {
    const Strings parts = split(place, '+');
    const Held& held = held_.at(parts[0]);
    return held.memory.get() + held.start + (parts.size() > 1 ? std::stoll(parts[1]) : 0);
  }

  cuda::Stretch stretch_at(const Strings& words, std::size_t first) {
    return {locate(words.at(first)), std::stoull(words.at(first + 1)), locate(words.at(first + 2)),
            static_cast<std::uint32_t>(std::stoul(words.at(first + 3)))};
  }

  void take_steps(std::span<const std::string> lines) {
    try {
      for (const std::string& line : lines) step(split(line, ' '));
    } catch (...) {
      native::discard_open_group(library_.handle);
      throw;
    }
  }

  void step(const Strings& words) {
    const std::string& verb = words[0];
    if (verb.starts_with("nccl"))
      communicator_->call(words, [&](const std::string& place) { return locate(place); });
    if (verb == "allocate")
      held_[words.at(1)] = {communicator_->allocate(std::stoull(words.at(2)), words.at(3))};
    if (verb == "fill") device_.launch(cuda::Generate{stretch_at(words, 1)});
    if (verb == "copy") device_.copy(locate(words.at(1)), locate(words.at(2)), std::stoull(words.at(3)));
    if (verb == "premul")
      resources_.push_back(
          communicator_->premultiply(std::stoull(words.at(1)), words.at(2), words.at(3) == "host"));
    if (verb == "compare") compare(words.at(1), words.at(2), stretch_at(words, 2));
    if (verb == "need") need_nvlink();
    if (verb != "wait") return;
    communicator_->wait();
    facts_["completed"] = "True";
  }

  void need_nvlink() const {
    for (int other = 0; other < seat_.world; ++other) {
      const bool shares_a_gpu = std::ssize(cuda::inventory().names) < seat_.world;
      if (shares_a_gpu || (other != seat_.gpu && !device_.has_nvlink_to(other)))
        throw native::Missing("LL128 is forced only between GPUs that NVLink joins");
    }
  }

  void compare(const std::string& result, const std::string& place, const cuda::Stretch& stretch) {
    cuda::Differences found;
    const cuda::Memory total = device_.upload({reinterpret_cast<const char*>(&found), sizeof found});
    device_.launch(cuda::Compare{stretch, reinterpret_cast<cuda::Differences*>(total.get())});
    device_.download(total.get(), sizeof found).copy(reinterpret_cast<char*>(&found), sizeof found);
    if (found.count == 0) return;
    const auto byte_at = [&](const std::uint8_t* address) {
      return static_cast<unsigned char>(device_.download(address, 1)[0]);
    };
    facts_.try_emplace(
        result,
        fmt::format("'{} of the {} bytes from {} differ; byte {} is {:#04x} for {:#04x}'", found.count,
                    stretch.size, place, found.first, byte_at(stretch.data + found.first),
                    byte_at(stretch.table + table_position(stretch.seed, found.first))));
  }

  const Library& library_;
  native::Seat seat_;
  cuda::Device device_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Communicator>> communicators_;
  std::map<std::string, int> times_made_;  // by set-up
  std::string setup_;
  Communicator* communicator_ = nullptr;
  bool is_spent_ = false;  // whether that one must be made anew
  std::map<std::string, Held> held_;
  std::map<std::string, std::string> facts_;
  std::vector<std::shared_ptr<void>> resources_;
};

}  // namespace
}  // namespace rankdiff::nccl

namespace rankdiff {

int serve_nccl(const Strings& arguments) {
  if (arguments.size() != 5) return static_cast<int>(ExitCode::usage);
  // A graph's own registrations outlive it for a while, and buffers here are freed at once.
  ::setenv("NCCL_GRAPH_REGISTER", "0", 0);
  std::unique_ptr<nccl::Library> library;
  const auto load = [&] {
    native::Hello hello{arguments[1], arguments[2], arguments[3]};
    if (arguments[4].empty()) {
      hello.lacks["nccl"] = "the build has no libnccl.so.2; name one with --library";
      return hello;
    }
    library = std::make_unique<nccl::Library>(nccl::Library{cuda::open_library(arguments[4])});
    int code = 0;
    library->ncclGetVersion(&code);
    hello.nccl = native::spell_nccl_version(code);
    hello.is_stand_in = cuda::is_stand_in(library->handle);
    if (hello.version.empty()) hello.version = hello.nccl + (hello.is_stand_in ? "+stand-in" : "");
    hello.backends = {"nccl"};
    hello.gpus = native::count_in_child([&] {
      const auto gpus = static_cast<int>(cuda::inventory().names.size());
      return gpus > 0 && nccl::can_start(*library) ? gpus : 0;
    });
    return hello;
  };
  return native::serve(arguments[0], load, [&](const native::Seat& seat) {
    return std::make_unique<nccl::NcclRank>(*library, seat);
  });
}

}  // namespace rankdiff
