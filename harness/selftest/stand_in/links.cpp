#include "harness/selftest/stand_in/links.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace stand_in {
namespace {

constexpr int kMomentMilliseconds = 5;

int checked(ssize_t result, const char* call) {
  if (result < 0) throw Failure{Result::system_error, std::string(call) + ": " + std::strerror(errno)};
  return static_cast<int>(result);
}

int new_socket() { return checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"); }

// An abstract name, which leaves no file.
sockaddr_un address_of(const std::string& id, int rank) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (id + "/" + std::to_string(rank)).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return address;
}

bool is_through(const Message& message) { return message.moved == sizeof message.signature + message.size; }

// Until the message is through, or the socket would block.
void move(Message& message, int socket) {
  constexpr std::size_t kHead = sizeof message.signature;
  while (!is_through(message)) {
    char* head = reinterpret_cast<char*>(message.is_outgoing ? &message.signature : &message.peers_signature);
    char* next = message.moved < kHead ? head + message.moved : message.data + (message.moved - kHead);
    const std::size_t wanted = kHead + (message.moved < kHead ? 0 : message.size) - message.moved;
    const ssize_t count = message.is_outgoing ? ::send(socket, next, wanted, MSG_DONTWAIT | MSG_NOSIGNAL)
                                              : ::recv(socket, next, wanted, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) throw Failure{Result::remote_error, "rank " + std::to_string(message.peer) + " has gone"};
    message.moved += count;
    if (!message.is_outgoing && message.moved == kHead && message.peers_signature != message.signature)
      throw Failure{Result::invalid_usage, "rank " + std::to_string(message.peer) + " has made another call"};
  }
}

}  // namespace

// Each rank calls on those below it, and is called on by those above.
Links::Links(const std::string& id, int rank, int size) : sockets_(size, -1) {
  const int door = sockets_[rank] = new_socket();
  const sockaddr_un own = address_of(id, rank);
  checked(::bind(door, reinterpret_cast<const sockaddr*>(&own), sizeof own), "bind");
  checked(::listen(door, size), "listen");
  for (int peer = 0; peer < rank; ++peer) {
    const sockaddr_un theirs = address_of(id, peer);
    sockets_[peer] = new_socket();
    while (::connect(sockets_[peer], reinterpret_cast<const sockaddr*>(&theirs), sizeof theirs) != 0)
      ::poll(nullptr, 0, 1);
    checked(::send(sockets_[peer], &rank, sizeof rank, MSG_NOSIGNAL), "send");
  }
  for (int callers = rank + 1; callers < size; ++callers) {
    const int caller = checked(::accept4(door, nullptr, nullptr, SOCK_CLOEXEC), "accept");
    int peer = 0;
    checked(::recv(caller, &peer, sizeof peer, MSG_WAITALL), "recv");
    if (peer >= size) throw Failure{Result::invalid_usage, "the ranks disagree on their number"};
    sockets_[peer] = caller;
  }
}

void Links::advance(std::vector<Message>& messages) {
  const std::lock_guard lock(mutex_);
  std::vector<pollfd> blocked;
  for (Message& message : messages) {
    const pollfd lane{sockets_[message.peer], static_cast<short>(message.is_outgoing ? POLLOUT : POLLIN)};
    const auto is_same = [&](const pollfd& other) {
      return other.fd == lane.fd && other.events == lane.events;
    };
    if (std::ranges::any_of(blocked, is_same)) continue;
    move(message, lane.fd);
    if (!is_through(message)) blocked.push_back(lane);
  }
  std::erase_if(messages, is_through);
  if (!blocked.empty()) ::poll(blocked.data(), blocked.size(), kMomentMilliseconds);
}

void Links::close() {
  const std::lock_guard lock(mutex_);
  for (int& socket : sockets_) {
    if (socket >= 0) ::close(std::exchange(socket, -1));
  }
}

}  // namespace stand_in
