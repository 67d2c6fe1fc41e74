// rankdiff --serve-host
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "harness/exec/ranks/local_host.h"
#include "harness/exec/ranks/network.h"
#include "harness/exec/ranks/remote_host.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

using nlohmann::json;

class Agent {
 public:
  explicit Agent(int port) : port_(port) {
    Descriptor connection = connect();
    interface_ = interface_of(connection);
    harness_.adopt(std::move(connection));
  }

  void serve() {
    tell({{"name", variable("SLURMD_NODENAME")}});
    for (std::optional<json> request = next_request(); request; request = next_request()) {
      try {
        tell(host_ ? answer(*host_, *request) : start(*request));
      } catch (const RunError& error) {
        tell({{"problem", error.what()}});
      }
    }
    host_.reset();
    std::error_code ignored;
    fs::remove_all(shared_, ignored);  // if the harness was killed, nobody else will
  }

 private:
  [[nodiscard]] Descriptor connect() const {
    return connect_to(variable("SLURM_LAUNCH_NODE_IPADDR"), port_, variable(kHostSecret));
  }

  void tell(const json& reply) {
    harness_.send(0, {reply.dump(-1, ' ', false, json::error_handler_t::replace)});
  }

  std::optional<json> next_request() {
    harness_.expect(0);
    while (!interrupted()) {
      if (host_) host_->limit_output({pids_.begin(), pids_.end()}, kMostOutputBytes);
      const std::optional<Arrival> arrival = harness_.next(seconds_from_now(0.05));
      if (arrival) return arrival->frame ? std::optional(json::parse(arrival->frame->header)) : std::nullopt;
    }
    return std::nullopt;
  }

  json start(const json& order) {
    shared_ = order.at("shared").get<std::string>();
    if (!fs::is_directory(shared_))
      throw RunError(fmt::format("it does not see '{}'; start in a folder that all hosts share",
                                 shared_.parent_path().string()));
    UserCode code{order.at("preloads"), order.at("patches"), order.at("cases")};
    for (const json& command : order.value("commands", json::array()))
      code.commands.push_back({command.at(0), command.at(1), command.at(2), command.at(3), command.at(4)});
    env_ = order.at("env").get<Variables>();
    const LocalHost& host = host_.emplace(driver_named(order.at("driver")),
                                          Launch{order.at("location"), code, folder_.path(), env_});
    return {{"hello", host.hello().header}};
  }

  json answer(LocalHost& host, json request) {
    if (request.at("do") == "look") return {{"busy", host.is_any_busy(request.at("pids"))}};
    if (request.at("do") == "fork") {
      for (const char* name : {"GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"})
        request["request"]["environment"][name] = env_.contains(name)      ? env_.at(name)
                                                  : variable(name).empty() ? interface_
                                                                           : variable(name);
      return {{"pid", *pids_.insert(host.fork_rank({request["request"].dump()}, connect())).first}};
    }
    for (const int pid : request.at("pids")) pids_.erase(pid);
    json endings = json::array();
    for (const Ending& ending : host.end(request.at("pids"), request.at("silent"), request.at("abort")))
      endings.push_back({{"status", ending.status}, {"output", ending.last_output}});
    return {{"endings", endings}};
  }

  int port_;
  std::string interface_;
  Channels harness_;
  fs::path shared_;
  Variables env_;
  TemporaryFolder folder_;
  std::optional<LocalHost> host_;
  std::set<int> pids_;
};

}  // namespace

void serve_host(const std::string& port) {
  catch_interrupts();
  Agent(static_cast<int>(parse_integer(port).value_or(0))).serve();
}

}  // namespace rankdiff
