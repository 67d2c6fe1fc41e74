#include "harness/exec/protocol/messages.h"

#include <nlohmann/json.hpp>
#include <set>

#include "cases/core/notation.h"
#include "cases/model/error.h"

namespace rankdiff {
namespace {

using nlohmann::json;

template <typename Read>
auto decoded(const Frame& frame, const Read& read) {
  try {
    return read(json::parse(frame.header));
  } catch (const json::exception& error) {
    throw RunError(std::string("the driver sent a malformed message: ") + error.what());
  }
}

std::optional<DType> dtype_from(const Driver& driver, const json& name) {
  for (const Format& format : kFormats) {
    if (name == driver.dtype_name(format.dtype)) return format.dtype;
  }
  return std::nullopt;
}

Value decode_value(const Driver& driver, const json& entry, std::string_view& block) {
  Value value{.text = entry.value("text", "")};
  if (!entry.contains("bytes")) return value;
  if (entry.contains("global")) {
    const json& global = entry["global"];
    value.global = {dtype_from(driver, global.at("dtype")),
                    global.at("shape"),
                    global.at("strides"),
                    global.at("placements"),
                    global.value("mesh", Shape()),
                    global.value("mesh_ranks", std::vector<int>())};
  }
  const std::size_t bytes = entry.at("bytes");
  View view{DType::f32, entry.at("shape"), entry.at("strides"), entry.at("offset"),
            std::string(block.substr(0, bytes))};
  double elements = 1;
  for (const std::int64_t extent : view.shape)
    elements *= extent < 0 ? 1e18 : static_cast<double>(std::max<std::int64_t>(extent, 1));
  if (bytes > block.size() || view.shape.size() != view.strides.size() || elements > 16.0 * kMostElements) {
    throw RunError("the driver sent a malformed tensor");
  }
  block.remove_prefix(bytes);
  if (const std::optional<DType> dtype = dtype_from(driver, entry.at("dtype"))) {
    view.dtype = *dtype;
    value.view = std::move(view);
  } else {
    value.text = "a tensor of type " + entry.at("dtype").get<std::string>();
  }
  return value;
}

OwnCase decode_own_case(const json& entry) {
  const std::string kind = entry.at("kind");
  return {kind == "parity"    ? OwnCase::Kind::parity
          : kind == "command" ? OwnCase::Kind::command
                              : OwnCase::Kind::function,
          entry.at("timeout"), entry.value("allows_noise", false), entry.at("source")};
}

ParityAccount decode_account(const json& entry) {
  const ParityAccount none;
  return {entry.value("ties", none.ties),
          entry.value("floors", none.floors),
          entry.value("sources", none.sources),
          entry.value("repeats", false),
          entry.value("holds_statistics", false),
          entry.value("data", none.data),
          entry.value("mesh_names", none.mesh_names),
          entry.value("asks_for_16_bits", false)};
}

}  // namespace

Probe decode_hello(const Frame& frame) {
  return decoded(frame, [](const json& hello) {
    if (hello.contains("problem")) throw RunError(hello["problem"].get<std::string>());
    Probe probe{{.version = hello.at("version"),
                 .commit = hello.at("commit"),
                 .python_version = hello.at("python"),
                 .packages = hello.at("packages")},
                hello.at("backends"),
                hello.at("gpus"),
                {.nccl = hello.value("nccl", "")},
                hello.value("lacks", std::map<std::string, std::string>())};
    for (const json& entry : hello.value("replacements", json::array()))
      probe.build.replacements.push_back({entry.at("name"), entry.at("place"), entry.at("upstream")});
    probe.build.dependencies = hello.value("dependencies", probe.build.dependencies);
    probe.build.installation = hello.value("installation", "");
    probe.build.loaded_code = hello.value("loaded_code", "");
    if (Strings rules = hello.value("sharding_rules", Strings()); !rules.empty())
      probe.build.sharding_rules = std::make_shared<const Strings>(std::move(rules));
    probe.build.source = {hello.value("source_root", ""), hello.value("source_parts", Strings())};
    const json own_cases = hello.value("user_cases", json::object());
    for (const auto& entry : own_cases.items())
      probe.user_cases[entry.key()] = decode_own_case(entry.value());
    probe.is_stand_in = hello.value("stand_in", false);
    probe.user_problem = hello.value("user_problem", "");
    return probe;
  });
}

Frame encode_fork(int rank, int gpu, const Cell& cell, const std::string& store, bool with_compiler) {
  json environment = json::object();
  if (cell.sharing == "hostid")
    environment = {{"NCCL_HOSTID", "rankdiff-" + std::to_string(rank)}, {"NCCL_IB_DISABLE", "1"}};
  if (cell.sharing == "multi_rank") environment = {{"NCCL_MULTI_RANK_GPU_ENABLE", "1"}};
  if (!cell.sharing.empty()) environment.update({{"NCCL_NVLS_ENABLE", "0"}, {"NCCL_MAX_CTAS", "4"}});
  return {json{{"do", "fork"},
               {"rank", rank},
               {"world", cell.world},
               {"backend", cell.backend},
               {"store", store},
               {"with_compiler", with_compiler},
               {"trace_functions", cell.tracing.functions},
               {"with_lines", cell.tracing.with_lines},
               {"trace_lines", cell.tracing.lines_file},
               {"gpu", cell.sharing.empty() ? gpu : 0},
               {"environment", environment}}
              .dump()};
}

int decode_forked(const Frame& frame) {
  return decoded(frame, [](const json& reply) { return reply.at("pid").get<int>(); });
}

Frame encode_reap(const std::vector<int>& pids) { return {json{{"do", "reap"}, {"pids", pids}}.dump()}; }

std::vector<int> decode_reaped(const Frame& frame) {
  return decoded(frame, [](const json& reply) { return reply.at("statuses").get<std::vector<int>>(); });
}

Frame encode_request(const Driver& driver, const Program& program, const Plan& plan, int rank,
                     const std::string& shared_folder) {
  Frame frame;
  json buffers = json::array();
  std::set<std::string> observe;
  for (const Buffer& buffer : plan.buffers.at(rank)) {
    const View& view = buffer.view;
    buffers.push_back({{"name", buffer.name},
                       {"dtype", driver.dtype_name(view.dtype)},
                       {"shape", view.shape},
                       {"strides", view.strides},
                       {"offset", view.offset},
                       {"bytes", view.storage.size()}});
    frame.block += view.storage;
    observe.insert(buffer.name);
  }
  for (const Check& check : plan.checks) {
    if (check.concerns(rank)) observe.insert(check.name);
    if (std::holds_alternative<UserCheck>(check.what)) observe.emplace(kExpectedByUser);
  }
  frame.header = json{
      {"setup", program.setup},
      {"program", program.module},
      {"function", program.function},
      {"shared_folder", shared_folder},
      {"body", (program.rank_lines.empty() ? "" : program.rank_lines.at(rank)) + program.body},
      {"takes_part", program.function == "twin" ? rank == 0 : rank >= program.first_rank},
      {"buffers", buffers},
      {"observe",
       observe}}.dump();
  return frame;
}

Reply decode_reply(const Driver& driver, const Frame& frame) {
  return decoded(frame, [&](const json& header) {
    static const Strings outcomes = {"idle", "returned", "refused", "raised", "absent", "unavailable"};
    const auto outcome = std::find(outcomes.begin(), outcomes.end(), header.at("outcome").get<std::string>());
    if (outcome == outcomes.end()) throw RunError("the driver sent an unknown outcome");
    Reply reply{static_cast<Outcome>(outcome - outcomes.begin()),
                {},
                header.value("cause", ""),
                header.value("text", ""),
                header.value("origin", ""),
                header.value("place", ""),
                header.value("package", ""),
                header.value("missing_attribute", false),
                header.value("bad_index", false),
                header.value("spoils_group", false),
                header.value("leaves_messages", false),
                header.value("declared_refusal", false),
                header.value("dispatched", Strings())};
    if (header.contains("account")) reply.account = decode_account(header["account"]);
    reply.entered = header.value("entered", Strings());
    std::string_view block = frame.block;
    std::size_t position = 0;
    for (const json& entry : header.value("values", json::array()))
      (reply.values[entry.at("name")] = decode_value(driver, entry, block)).position = position++;
    return reply;
  });
}

}  // namespace rankdiff
