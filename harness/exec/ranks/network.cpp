#include "harness/exec/ranks/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <bit>
#include <cstring>
#include <memory>
#include <random>

#include "cases/model/error.h"
#include "harness/exec/ranks/channels.h"

namespace rankdiff {
namespace {

Descriptor new_socket() {
  return {::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a network socket"};
}

void check_call(bool succeeded, const std::string& what) {
  if (!succeeded) throw RunError(fmt::format("cannot {}: {}", what, std::generic_category().message(errno)));
}

sockaddr_in own_address(const Descriptor& socket) {
  sockaddr address{};
  socklen_t size = sizeof address;
  check_call(::getsockname(socket.get(), &address, &size) == 0, "read a socket's address");
  return std::bit_cast<sockaddr_in>(address);
}

// Frames leave at once, and a link that has been dead for a minute ends the connection.
void tune(const Descriptor& socket) {
  for (const auto& [level, option, value] : {std::tuple<int, int, int>{IPPROTO_TCP, TCP_NODELAY, 1},
                                             {SOL_SOCKET, SO_KEEPALIVE, 1},
                                             {IPPROTO_TCP, TCP_KEEPIDLE, 10},
                                             {IPPROTO_TCP, TCP_KEEPINTVL, 5},
                                             {IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000}})
    ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

bool begins_with(const Descriptor& connection, const std::string& secret) {
  const timeval patience{.tv_sec = 2};
  ::setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::string said(secret.size(), '\0');
  return ::recv(connection.get(), said.data(), said.size(), MSG_WAITALL) == std::ssize(said) &&
         said == secret;
}

}  // namespace

Listener::Listener() : socket_(new_socket()) {
  check_call(::listen(socket_.get(), SOMAXCONN) == 0, "listen for the other hosts");  // on a free port
  port_ = ntohs(own_address(socket_).sin_port);
  std::random_device entropy;
  while (secret_.size() < 32) secret_ += fmt::format("{:08x}", entropy());
}

std::optional<Descriptor> Listener::accept(double seconds) const {
  for (const Clock::time_point deadline = seconds_from_now(seconds); Clock::now() < deadline;) {
    pollfd waiting{socket_.get(), POLLIN};
    if (::poll(&waiting, 1, 100) != 1) continue;
    Descriptor connection(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a connection");
    tune(connection);
    if (begins_with(connection, secret_)) return connection;
  }
  return std::nullopt;
}

Descriptor connect_to(const std::string& address, int port, const std::string& secret) {
  sockaddr_in peer{.sin_family = AF_INET, .sin_port = htons(port)};
  if (::inet_pton(AF_INET, address.c_str(), &peer.sin_addr) != 1)
    throw RunError(fmt::format("'{}' is not an IPv4 address", address));
  Descriptor socket = new_socket();
  tune(socket);
  const auto target = std::bit_cast<sockaddr>(peer);
  check_call(::connect(socket.get(), &target, sizeof target) == 0 &&
                 ::send(socket.get(), secret.data(), secret.size(), MSG_NOSIGNAL) == std::ssize(secret),
             fmt::format("reach the harness at {}:{}", address, port));
  return socket;
}

std::string interface_of(const Descriptor& connection) {
  const in_addr_t own = own_address(connection).sin_addr.s_addr;
  ifaddrs* first = nullptr;
  check_call(::getifaddrs(&first) == 0, "list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == AF_INET &&
        std::bit_cast<sockaddr_in>(*entry->ifa_addr).sin_addr.s_addr == own)
      return entry->ifa_name;
  }
  throw RunError("no network interface leads to the harness");
}

}  // namespace rankdiff
