// The `collective` suite as NCCL calls. Lists of tensors become groups of calls, as they do in torch.
#include <fmt/core.h>

#include "cases/suites/collective/exchange.h"
#include "harness/drivers/nccl/nccl.h"

namespace rankdiff {
namespace {

// The calls of one member for one tensor: the only one, or one of the two of a coalesced call.
class LaneCalls {
 public:
  LaneCalls(const Case& c, int member, int lane)
      : case_(c),
        op_(operation_of(c)),
        size_(group_size(c)),
        member_(member),
        lane_(lane),
        root_(c.integer("root")),
        dtype_(lane_dtype(c, lane)),
        shape_(lane_shape(c, lane)),
        type_(nccl_dtype_name(dtype_)),
        reduce_(nccl_op_name(reduce_op_of(c))) {}

  std::string text() && {
    const bool packed = op_.form == Form::tensors;
    const std::int64_t own = count(member_, member_);
    switch (op_.pattern) {
      case Pattern::all_reduce:
        return fmt::format("ncclAllReduce {0} {0} {1} {2} {3}\n", in(0), own, type_, reduce_);
      case Pattern::broadcast:
        return fmt::format("ncclBroadcast {0} {0} {1} {2} {3}\n", in(0), own, type_, root_);
      case Pattern::reduce:
        return fmt::format("ncclReduce {0} {0} {1} {2} {3} {4}\n", in(0), own, type_, reduce_, root_);
      case Pattern::all_gather:
        if (packed) return fmt::format("ncclAllGather {} {} {} {}\n", in(0), out(0), own, type_);
        break;
      case Pattern::reduce_scatter:
        if (packed)
          return fmt::format("ncclReduceScatter {} {} {} {} {}\n", in(0), out(0), own, type_, reduce_);
        break;
      default: break;
    }
    for (int peer = 0; peer < size_; ++peer) add_calls_with(peer);
    return std::move(text_);
  }

 private:
  void add_calls_with(int peer) {
    const bool skips_self = op_.form == Form::point_to_point && peer == member_;
    const int shift = case_.integer("shift");
    switch (op_.pattern) {
      case Pattern::all_gather:
        text_ += fmt::format("ncclBroadcast {} {} {} {} {}\n", peer == member_ ? in(0) : out(peer), out(peer),
                             count(peer, member_), type_, peer);
        break;
      case Pattern::reduce_scatter:
        text_ += fmt::format("ncclReduce {} {} {} {} {} {}\n", in(peer), peer == member_ ? out(0) : in(peer),
                             count(member_, peer), type_, reduce_, peer);
        break;
      case Pattern::gather:
        exchange(peer, peer == root_ ? in(0) : "", member_ == root_ ? out(peer) : "");
        break;
      case Pattern::scatter:
        if (!skips_self) exchange(peer, member_ == root_ ? in(peer) : "", peer == root_ ? out(0) : "");
        break;
      case Pattern::permute:
        exchange(peer, (member_ + shift) % size_ == peer ? in(0) : "",
                 (peer + shift) % size_ == member_ ? out(0) : "");
        break;
      default:
        exchange(peer, op_.takes_splits() ? in(0, sent_) : in(peer),
                 op_.takes_splits() ? out(0, received_) : out(peer));
    }
  }

  void exchange(int peer, const std::string& from, const std::string& into) {
    if (!from.empty())
      text_ += fmt::format("ncclSend {} {} {} {}\n", from, count(member_, peer), type_, peer);
    if (!into.empty())
      text_ += fmt::format("ncclRecv {} {} {} {}\n", into, count(peer, member_), type_, peer);
    sent_ += count(member_, peer);
    received_ += count(peer, member_);
  }

  [[nodiscard]] std::int64_t count(int source, int target) const {
    Shape shape = shape_;
    if (case_["splits"] == "uneven") shape.at(0) = rows_between(case_, source, target);
    return element_count(shape);
  }

  [[nodiscard]] std::string place(const char* list, int piece, std::int64_t element) const {
    return fmt::format("{}[{}]+{}", list, op_.coalesced ? 2 * piece + lane_ : piece,
                       element * format_of(dtype_).bytes);
  }
  [[nodiscard]] std::string in(int piece, std::int64_t element = 0) const {
    return place("inputs", piece, element);
  }
  [[nodiscard]] std::string out(int piece, std::int64_t element = 0) const {
    return place("outputs", piece, element);
  }

  const Case& case_;
  const Operation& op_;
  int size_, member_, lane_, root_;
  DType dtype_;
  Shape shape_;
  std::string type_, reduce_, text_;
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

}  // namespace

Program nccl_collective_program(const Call& call) {
  const Case& c = call.c;
  Program program{.setup = fmt::format("communicator {}\n", first_member(c)),
                  .rank_lines = Strings(c.world()),
                  .first_rank = first_member(c)};
  const int lanes = operation_of(c).coalesced ? 2 : 1;
  if (nccl_op_name(reduce_op_of(c)).empty()) program.missing = "NCCL has no bitwise reductions";
  for (int lane = 0; lane < lanes; ++lane) {
    if (const std::string type = nccl_dtype_name(lane_dtype(c, lane)); !type.starts_with("nccl"))
      program.missing = "NCCL has no type " + type;
  }
  for (int member = 0; member < group_size(c); ++member) {
    std::string calls;
    for (int lane = 0; lane < lanes; ++lane) calls += LaneCalls(c, member, lane).text();
    program.rank_lines[program.first_rank + member] = "ncclGroupStart\n" + calls + "ncclGroupEnd\nwait\n";
  }
  return program;
}

}  // namespace rankdiff
