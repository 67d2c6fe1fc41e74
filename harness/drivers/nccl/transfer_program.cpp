// The `nccl` suite as steps: make the buffers on the device, call NCCL, and check them there.
#include <fmt/core.h>

#include <numeric>

#include "cases/suites/nccl/transfer.h"
#include "harness/drivers/nccl/nccl.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kGuardBytes = 4096;

// Pieces that lie side by side in a buffer.
struct Area {
  std::string buffer;
  std::int64_t start = 0;  // in bytes
  Indices counts;          // in elements
};

// The steps of one rank for one call of a group.
class TransferSteps {
 public:
  TransferSteps(const Case& c, int rank, int call)
      : case_(c),
        collective_(transfer_of(c)),
        rank_(rank),
        world_(c.world()),
        root_(collective_.root),
        width_(format_of(c.dtype()).bytes),
        type_(nccl_dtype_name(c.dtype())),
        seed_(seed_of_call(c, call)) {
    const Pattern pattern = collective_.pattern;
    const bool scatters = pattern == Pattern::scatter || pattern == Pattern::reduce_scatter;
    const bool gathers = pattern == Pattern::gather || pattern == Pattern::all_gather;
    const std::int64_t start = kGuardBytes + c.integer("offset") * width_;
    send_ = {fmt::format("send{}", call), start};
    receive_ = {fmt::format("recv{}", call), start};
    for (int peer = 0; peer < world_; ++peer) {
      if (peer == 0 || scatters || pattern == Pattern::all_to_all)
        send_.counts.push_back(count_between(c, rank, peer));
      if (peer == 0 || gathers || pattern == Pattern::all_to_all)
        receive_.counts.push_back(count_between(c, peer, rank));
    }
    areas_ = {send_, receive_};
    if (!c.flag("in_place")) return;
    // K4: the smaller of the two lies in the larger, at this rank's piece.
    const Area whole = gathers ? receive_ : send_;
    areas_ = {whole};
    Area& part = gathers ? send_ : receive_;
    part.buffer = whole.buffer;
    if (gathers || scatters) part.start += rank * whole.counts[0] * width_;
  }

  // Every rank allocates alike, as symmetric registration asks.
  [[nodiscard]] std::string prepare() const {
    std::string text;
    for (const Area& area : areas_) {
      const std::int64_t room = std::ssize(area.counts) * case_.integer("count") * width_;
      text +=
          fmt::format("allocate {} {} {}\n", area.buffer, area.start + room + kGuardBytes, case_["register"]);
      text += on_guards("fill", area) + fmt::format("fill {} {} filler {}\n", place(area, 0),
                                                    bytes_before(area, area.counts.size()), seed_);
    }
    return pieces_sent(collective_, world_, rank_) > 0 ? text + on_pieces("fill", send_, "sent") : text;
  }

  [[nodiscard]] std::string calls() const {
    if (case_.flag("p2p") || collective_.pattern == Pattern::permute)
      return collective_.pattern == Pattern::all_gather ? hypercube() : sends_and_receives();
    static const Strings names = {"Broadcast", "Reduce",    "AllReduce",     "Gather",
                                  "Scatter",   "AllGather", "ReduceScatter", "AlltoAll"};
    std::string text =
        fmt::format("nccl{} {} {} {} {}", names.at(static_cast<std::size_t>(collective_.pattern)),
                    place(send_, 0), place(receive_, 0), case_["count"], type_);
    if (reduces(collective_.pattern))
      text += " " + (is_premultiplied(case_) ? "premul" : nccl_op_name(collective_.op));
    return text + (has_root(collective_.pattern) ? fmt::format(" {}\n", root_) : "\n");
  }

  [[nodiscard]] std::string checks() const {
    const bool receives =
        rank_ == root_ || (collective_.pattern != Pattern::reduce && collective_.pattern != Pattern::gather);
    std::string text = receives ? on_pieces("compare output_errors", receive_, "expected") : "";
    if (!case_.flag("in_place") && pieces_sent(collective_, world_, rank_) > 0)
      text += on_pieces("compare input_errors", send_, "sent");
    for (const Area& area : areas_) text += on_guards("compare guard_errors", area);
    return text;
  }

 private:
  [[nodiscard]] std::int64_t bytes_before(const Area& area, std::size_t piece) const {
    return std::accumulate(area.counts.begin(), area.counts.begin() + static_cast<std::ptrdiff_t>(piece),
                           std::int64_t{0}) *
           width_;
  }

  [[nodiscard]] std::string place(const Area& area, std::size_t piece) const {
    return fmt::format("{}+{}", area.buffer, area.start + bytes_before(area, piece));
  }

  [[nodiscard]] std::string on_pieces(const char* step, const Area& area, const char* tables) const {
    std::string text;
    for (std::size_t i = 0; i < area.counts.size(); ++i)
      text += fmt::format("{} {} {} {}[{}] {}\n", step, place(area, i), area.counts[i] * width_, tables, i,
                          seed_);
    return text;
  }

  [[nodiscard]] std::string on_guards(const char* step, const Area& area) const {
    return fmt::format("{0} {1}+0 {2} filler {3}\n{0} {4} {5} filler {6}\n", step, area.buffer, area.start,
                       seed_ + 1, place(area, area.counts.size()), kGuardBytes, seed_ + 2);
  }

  [[nodiscard]] std::string message(const char* call, const Area& area, int piece, int peer,
                                    int pieces = 1) const {
    return fmt::format("{} {} {} {} {}\n", call, place(area, piece), pieces * area.counts.at(piece), type_,
                       peer);
  }

  [[nodiscard]] std::string sends_and_receives() const {
    const Pattern pattern = collective_.pattern;
    std::string text = "ncclGroupStart\n";
    for (int peer = 0; peer < world_; ++peer) {
      const auto flows = [&](int source, int target) {
        if (pattern == Pattern::permute) return (source + 1) % world_ == target;
        return pattern == Pattern::all_to_all || (pattern == Pattern::gather ? target : source) == root_;
      };
      if (peer == rank_ && case_.flag("in_place")) continue;
      if (flows(rank_, peer)) text += message("ncclSend", send_, send_.counts.size() > 1 ? peer : 0, peer);
      if (flows(peer, rank_))
        text += message("ncclRecv", receive_, receive_.counts.size() > 1 ? peer : 0, peer);
    }
    return text + "ncclGroupEnd\n";
  }

  // In each step a rank swaps all that it has with its neighbour along one more dimension.
  [[nodiscard]] std::string hypercube() const {
    std::string text = case_.flag("in_place") ? ""
                                              : fmt::format("copy {} {} {}\n", place(receive_, rank_),
                                                            place(send_, 0), send_.counts[0] * width_);
    for (int held = 1; held < world_; held *= 2) {
      const int peer = rank_ ^ held;
      text += "ncclGroupStart\n" + message("ncclSend", receive_, rank_ / held * held, peer, held) +
              message("ncclRecv", receive_, peer / held * held, peer, held) + "ncclGroupEnd\n";
    }
    return text;
  }

  const Case& case_;
  Collective collective_;
  int rank_, world_, root_;
  std::int64_t width_;
  std::string type_;
  std::uint32_t seed_;
  Area send_, receive_;
  std::vector<Area> areas_;  // those that are allocated
};

std::string steps_of(const Case& c, int rank) {
  // NCCL's docs warn that forcing LL128 on other links corrupts data.
  std::string before = c["proto"] == "ll128" ? "need nvlink\n" : "";
  std::string calls;
  std::string after;
  for (int call = 0; call < c.integer("grouped"); ++call) {
    const TransferSteps steps(c, rank, call);
    before += steps.prepare();
    calls += steps.calls();
    after += steps.checks();
  }
  if (is_premultiplied(c))
    before += fmt::format("premul {} {} {}\n", premultiplier(c.dtype(), rank), nccl_dtype_name(c.dtype()),
                          c["reduce"] == "premul" ? "host" : "device");
  if (c["grouped"] != "1") calls = "ncclGroupStart\n" + calls + "ncclGroupEnd\n";
  return before + (c.flag("graph") ? "graph\n" + calls + "launch\n" : calls) + "wait\n" + after;
}

}  // namespace

Program nccl_transfer_program(const Call& call) {
  const Case& c = call.c;
  Program program;
  for (const auto& [key, variable] : {std::pair{"algo", "NCCL_ALGO"}, {"proto", "NCCL_PROTO"}}) {
    if (c[key] != "auto") program.setup += fmt::format("setenv {} {}\n", variable, c[key]);
  }
  program.setup += "communicator 0\n";
  for (int rank = 0; rank < c.world(); ++rank) program.rank_lines.push_back(steps_of(c, rank));
  return program;
}

}  // namespace rankdiff
