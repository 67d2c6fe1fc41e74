// The sockets between the ranks of one communicator.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace stand_in {

// In the order of ncclResult_t.
enum class Result {
  success,
  cuda_error,
  system_error,
  internal_error,
  invalid_argument,
  invalid_usage,
  remote_error
};

struct Failure {
  Result result;
  std::string cause;
};

struct Message {
  int peer = 0;
  bool is_outgoing = false;
  char* data = nullptr;
  std::size_t size = 0;
  std::uint64_t signature = 0;  // of the call; both ends must have the same
  std::uint64_t peers_signature = 0;
  std::size_t moved = 0;  // of the signature, and then of the data
};

class Links {
 public:
  // Returns when every rank with this id has come. Throws Failure.
  Links(const std::string& id, int rank, int size);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links() { close(); }

  // Moves what it can within a moment, in order for each peer and direction, and drops the messages that are
  // through. Throws Failure.
  void advance(std::vector<Message>& messages);
  // From any thread.
  void close();

 private:
  std::mutex mutex_;
  std::vector<int> sockets_;  // by rank
};

}  // namespace stand_in
