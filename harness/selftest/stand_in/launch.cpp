#include "harness/selftest/stand_in/launch.h"

#include <poll.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "harness/selftest/stand_in/settings.h"

namespace stand_in {
namespace {

// A planted fault strikes the last rank, in each all-reduce of as many elements as its variable says.
bool is_struck(const Call& call, const char* fault) {
  return call.function == Function::all_reduce && call.communicator->rank == call.communicator->size - 1 &&
         number_of(fault, -1) == static_cast<long long>(call.count);
}

// A stretch of elements that one rank reduces.
struct Piece {
  std::size_t start = 0;
  std::size_t count = 0;
};

// One call in two rounds of messages. A reduction collects each piece's terms at one rank in the first. An
// all-reduce passes the results on in the second.
class Rounds {
 public:
  explicit Rounds(const Call& call)
      : call_(call),
        rank_(call.communicator->rank),
        size_(call.communicator->size),
        width_(width_of(call.type)),
        bytes_(call.count * width_) {}

  void first(std::vector<Message>& messages) {
    for (int peer = 0; peer < size_; ++peer)
      reduces(call_.function) ? collect_terms(messages, peer) : pass_on(messages, peer);
  }

  void second(std::vector<Message>& messages) {
    if (!reduces(call_.function)) return;
    const Piece own = piece_of(rank_);
    const bool spreads = call_.function == Function::all_reduce;
    if (own.count > 0)
      copy(call_.into + (spreads ? own.start * width_ : 0), reduced(own.count), own.count * width_);
    for (int peer = 0; spreads && peer < size_; ++peer) {
      if (peer == rank_) continue;
      add(messages, peer, true, call_.into + own.start * width_, own.count * width_);
      add(messages, peer, false, call_.into + piece_of(peer).start * width_, piece_of(peer).count * width_);
    }
  }

  void finish() const {
    if (is_struck(call_, "STAND_IN_WRONG_VALUE")) call_.into[bytes_ - width_] ^= 1;
    if (is_struck(call_, "STAND_IN_ILLEGAL_ADDRESS")) may_access(nullptr, 1);
  }

 private:
  [[nodiscard]] Piece piece_of(int owner) const {
    if (call_.function == Function::reduce) return {0, owner == call_.root ? call_.count : 0};
    if (call_.function == Function::reduce_scatter) return {owner * call_.count, call_.count};
    const std::size_t start = call_.count * owner / size_;
    return {start, call_.count * (owner + 1) / size_ - start};
  }

  void collect_terms(std::vector<Message>& messages, int peer) {
    const Piece piece = piece_of(peer);
    char* term = call_.from + piece.start * width_;
    if (!may_access(term, piece.count * width_)) return;
    if (call_.factor) {
      term = scratch_.emplace_back(term, term + piece.count * width_).data();
      std::uint64_t bits = call_.factor->bits;
      if (const void* place = call_.factor->on_device; place != nullptr && may_access(place, width_))
        std::memcpy(&bits, place, width_);
      scale(call_.type, term, bits, piece.count);
    }
    std::vector<char>& theirs = terms_.emplace_back(piece_of(rank_).count * width_);
    if (peer == rank_) {
      std::copy_n(term, theirs.size(), theirs.data());
      return;
    }
    messages.push_back({peer, true, term, piece.count * width_, signature()});
    messages.push_back({peer, false, theirs.data(), theirs.size(), signature()});
  }

  // As a ring does, it starts at the next rank and ends at its own.
  const char* reduced(std::size_t count) {
    char* result = terms_.at((rank_ + 1) % size_).data();
    for (int step = 2; step <= size_; ++step)
      combine(call_.type, call_.op == Op::avg ? Op::sum : call_.op, result,
              terms_.at((rank_ + step) % size_).data(), count);
    if (call_.op == Op::avg) divide(call_.type, result, size_, count);
    return result;
  }

  void pass_on(std::vector<Message>& messages, int peer) const {
    const Function function = call_.function;
    if (is_point_to_point(function)) {
      if (peer == call_.root && peer != rank_)
        add(messages, peer, function == Function::send, function == Function::send ? call_.from : call_.into,
            bytes_);
      return;
    }
    const bool from_root = function == Function::broadcast || function == Function::scatter;
    const auto flows = [&](int source, int target) {
      return from_root ? source == call_.root : function != Function::gather || target == call_.root;
    };
    const bool has_own_part = function == Function::scatter || function == Function::all_to_all;
    char* from = call_.from + (has_own_part ? peer * bytes_ : 0);
    char* into = call_.into + (from_root ? 0 : peer * bytes_);
    if (peer == rank_) {
      if (flows(rank_, rank_) && may_access(from, bytes_)) copy(into, from, bytes_);
      return;
    }
    if (flows(rank_, peer)) add(messages, peer, true, from, bytes_);
    if (flows(peer, rank_)) add(messages, peer, false, into, bytes_);
  }

  void add(std::vector<Message>& messages, int peer, bool is_outgoing, char* data, std::size_t size) const {
    if (may_access(data, size)) messages.push_back({peer, is_outgoing, data, size, signature()});
  }

  static void copy(char* into, const char* from, std::size_t size) {
    if (may_access(into, size)) std::memmove(into, from, size);
  }

  // What the ranks must agree on.
  [[nodiscard]] std::uint64_t signature() const {
    const auto field = [](auto value, int shift) { return static_cast<std::uint64_t>(value) << shift; };
    const std::uint64_t common = field(call_.count, 24) | field(call_.type, 20);
    if (is_point_to_point(call_.function)) return common | field(Function::send, 16);
    return common | field(call_.function, 16) | field(call_.op, 12) | field(call_.root, 0);
  }

  Call call_;
  int rank_, size_;
  std::size_t width_, bytes_;
  std::vector<std::vector<char>> terms_;  // of this rank's piece, by rank
  std::vector<std::vector<char>> scratch_;
};

// Each send to the rank itself, with the receive that takes it.
std::vector<std::pair<Call, Call>> pairs_within_rank(const std::vector<Call>& calls) {
  std::vector<Call> sends;
  std::vector<Call> receives;
  for (const Call& call : calls) {
    if (is_point_to_point(call.function) && call.root == call.communicator->rank)
      (call.function == Function::send ? sends : receives).push_back(call);
  }
  if (!std::ranges::equal(sends, receives, {}, &Call::count, &Call::count))
    throw Failure{Result::invalid_usage,
                  "a rank's sends to itself must match its receives in the same group"};
  std::vector<std::pair<Call, Call>> pairs;
  for (std::size_t i = 0; i < sends.size(); ++i) pairs.emplace_back(sends[i], receives[i]);
  return pairs;
}

class Group {
 public:
  explicit Group(const std::vector<Call>& calls)
      : calls_(calls), own_pairs_(pairs_within_rank(calls)), rounds_(calls.begin(), calls.end()) {}

  bool operator()() {
    Communicator& communicator = *calls_[0].communicator;
    if (communicator.is_aborted) return true;
    if (has_fault("STAND_IN_ASYNCHRONOUS_ERROR"))
      communicator.asynchronous = {Result::system_error, "a planted failure of the network"};
    // A kernel whose peer or network has failed spins until its communicator is aborted.
    if (communicator.asynchronous.result != Result::success || has_fault("STAND_IN_HANG")) {
      ::poll(nullptr, 0, 5);
      return false;
    }
    try {
      return advance(communicator.links);
    } catch (const Failure& failure) {
      communicator.asynchronous = failure;
      return false;
    }
  }

 private:
  [[nodiscard]] bool has_fault(const char* fault) const {
    return std::ranges::any_of(calls_, [&](const Call& call) { return is_struck(call, fault); });
  }

  bool advance(Links& links) {
    links.advance(messages_);
    if (!messages_.empty() || !may_access(nullptr, 0)) return false;
    ++round_;
    for (Rounds& call : rounds_) {
      if (round_ == 1) call.first(messages_);
      if (round_ == 2) call.second(messages_);
      if (round_ == 3) call.finish();
    }
    if (round_ < 3) return false;
    for (const auto& [send, receive] : own_pairs_) {
      const std::size_t size = send.count * width_of(send.type);
      if (may_access(send.from, size) && may_access(receive.into, size))
        std::memmove(receive.into, send.from, size);
    }
    return true;
  }

  std::vector<Call> calls_;
  std::vector<std::pair<Call, Call>> own_pairs_;
  std::vector<Rounds> rounds_;
  std::vector<Message> messages_;
  int round_ = 0;
};

}  // namespace

Work launch(const std::vector<Call>& calls) { return Group(calls); }

}  // namespace stand_in
