#include "harness/exec/ranks/remote_host.h"

#include <fmt/core.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "harness/exec/ranks/channels.h"
#include "harness/exec/ranks/network.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

using nlohmann::json;

constexpr double kRemoteSeconds = 30;

// The Slurm step that runs the hosts of one build.
struct JobStep {
  explicit JobStep(int count)
      : srun({"srun", "--overlap", "--kill-on-bad-exit", "--ntasks-per-node=1",
              fmt::format("--nodes={}", count), fmt::format("--ntasks={}", count), "--export=ALL",
              this_program().string(), std::string(kServeHost), std::to_string(listener.port())},
             -1, log.descriptor(), {{kHostSecret, listener.secret()}}) {}
  JobStep(const JobStep&) = delete;
  JobStep& operator=(const JobStep&) = delete;
  ~JobStep() { srun.wait_for(std::chrono::seconds(5)); }  // the hosts clean up once their connections close

  Descriptor accept(double seconds) {
    for (const Clock::time_point deadline = seconds_from_now(seconds); Clock::now() < deadline;) {
      if (std::optional<Descriptor> connection = listener.accept(0.1)) return std::move(*connection);
      throw_if_interrupted();
      if (srun.wait_for({})) throw RunError("srun has ended: " + gist_of(log.tail(2000)));
    }
    throw RunError(fmt::format("a host did not connect within {} s", seconds));
  }

  Listener listener;
  Log log;
  Child srun;
  std::mutex forking;  // so that a connection belongs to the rank that was last asked for
};

class RemoteHost : public Host {
 public:
  RemoteHost(std::shared_ptr<JobStep> step, const json& order) : step_(std::move(step)) {
    channel_.adopt(step_->accept(kImportSeconds));
    name_ = answer(kRemoteSeconds).at("name");
    channel_.send(0, {order.dump()});
    channel_.next(Clock::now());  // sends it, so that the hosts import side by side
  }

  void await_hello() { hello_ = {answer(kImportSeconds, true).at("hello")}; }

  [[nodiscard]] const Frame& hello() const override { return hello_; }

  Forked fork_rank(const Frame& request) override {
    const std::lock_guard lock(step_->forking);
    const int pid = ask({{"do", "fork"}, {"request", json::parse(request.header)}}).at("pid");
    return {pid, step_->accept(kRemoteSeconds)};
  }

  // It would cost a round trip a case, so the host itself sees to a flood.
  void limit_output(const std::vector<int>& /*pids*/, std::size_t /*most_bytes*/) override {}

  bool is_any_busy(const std::vector<int>& pids) override {
    return ask({{"do", "look"}, {"pids", pids}}).at("busy");
  }

  std::vector<Ending> end(const std::vector<int>& pids, const std::vector<int>& silent, bool abort) override {
    const json reply = ask({{"do", "end"}, {"pids", pids}, {"silent", silent}, {"abort", abort}});
    std::vector<Ending> endings;
    for (const json& ending : reply.at("endings"))
      endings.push_back({ending.at("status"), ending.at("output")});
    return endings;
  }

 private:
  json ask(const json& request) {
    const std::lock_guard lock(asking_);
    if (!failure_.empty()) throw RunError(failure_);
    channel_.send(0, {request.dump()});
    return answer(kRemoteSeconds);
  }

  json answer(double patience, bool interruptible = false) {
    const std::optional<Frame> frame = channel_.await(0, patience, interruptible);
    json reply = json::parse(frame ? frame->header : "", nullptr, false);
    if (reply.is_object() && !reply.contains("problem")) return reply;
    failure_ = reply.is_object()
                   ? fmt::format("on the host {}: {}", name_, reply["problem"].get<std::string>())
                   : fmt::format("the host {} does not answer", name_);
    throw RunError(failure_);
  }

  std::shared_ptr<JobStep> step_;
  Channels channel_;
  std::string name_;
  Frame hello_;
  std::mutex asking_;
  std::string failure_;  // once set, the host is never asked again
};

}  // namespace

std::vector<std::unique_ptr<Host>> start_remote_hosts(const Driver& driver, const Launch& launch, int count) {
  json order = {{"driver", driver.driver},
                {"location", launch.location},
                {"preloads", launch.code.preloads},
                {"patches", launch.code.patches},
                {"cases", launch.code.cases},
                {"shared", launch.folder.string()},
                {"env", launch.env}};
  for (const auto& [name, run, world, timeout, folder] : launch.code.commands)
    order["commands"].push_back(json::array({name, run, world, timeout, folder}));
  const auto step = std::make_shared<JobStep>(count);
  std::vector<std::unique_ptr<RemoteHost>> started;
  while (std::ssize(started) < count) started.push_back(std::make_unique<RemoteHost>(step, order));
  for (const std::unique_ptr<RemoteHost>& host : started) host->await_hello();
  return {std::make_move_iterator(started.begin()), std::make_move_iterator(started.end())};
}

}  // namespace rankdiff
