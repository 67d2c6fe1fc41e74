#include "harness/supervisor/channels.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <deque>
#include <utility>

// Boost 1.74's Asio needs <utility> before it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

namespace rankdiff {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::local::stream_protocol::socket;

// Larger sizes mean that the bytes are not a frame.
constexpr std::uint64_t kMostHeaderBytes = std::uint64_t{1} << 26;
constexpr std::uint64_t kMostBlockBytes = std::uint64_t{1} << 34;

// A failure here shows as a missing answer.
void pass_descriptors(int socket, const std::vector<int>& descriptors) {
  char byte = 0;
  iovec data{&byte, 1};
  const std::size_t size = descriptors.size() * sizeof(int);
  std::vector<char> control(CMSG_SPACE(size));
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const cmsghdr header{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(control.data(), &header, sizeof header);
  std::memcpy(&control[CMSG_LEN(0)], descriptors.data(), size);
  ::sendmsg(socket, &message, MSG_NOSIGNAL);
}

struct Channel {
  Socket socket;
  std::array<char, kFramePrefixBytes> prefix{};
  Frame incoming;
};

}  // namespace

struct Channels::State {
  asio::io_context io{1};
  std::deque<Channel> channels;
  std::deque<Arrival> arrivals;

  void read_rest(std::size_t index) {
    Channel& channel = channels[index];
    const auto [header_size, block_size] = sizes_in(channel.prefix.data());
    if (std::string_view(channel.prefix.data(), 4) != kFrameMagic || header_size > kMostHeaderBytes ||
        block_size > kMostBlockBytes) {
      arrivals.push_back({index, std::nullopt});
      return;
    }
    channel.incoming = {std::string(header_size, '\0'), std::string(block_size, '\0')};
    const std::array buffers = {asio::buffer(channel.incoming.header), asio::buffer(channel.incoming.block)};
    asio::async_read(channel.socket, buffers, [this, index](const error_code& error, std::size_t) {
      arrivals.push_back({index, error ? std::nullopt : std::optional(std::move(channels[index].incoming))});
    });
  }
};

Channels::Channels() : state_(std::make_unique<State>()) {}
Channels::~Channels() = default;

Descriptor Channels::open() {
  std::array<int, 2> ends = {-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  Descriptor theirs(ends[1], "open a socket to a driver");
  state_->channels.push_back({Socket(state_->io, asio::local::stream_protocol(), ends[0])});
  return theirs;
}

void Channels::send(std::size_t channel, const Frame& frame, std::vector<int> descriptors) {
  Socket& socket = state_->channels.at(channel).socket;
  const auto bytes = std::make_shared<std::string>(bytes_of(frame));
  asio::async_write(
      socket, asio::buffer(*bytes),
      [&socket, bytes, descriptors = std::move(descriptors)](const error_code& error, std::size_t) {
        if (!error && !descriptors.empty()) pass_descriptors(socket.native_handle(), descriptors);
      });
}

void Channels::expect(std::size_t channel) {
  Channel& expected = state_->channels.at(channel);
  asio::async_read(expected.socket, asio::buffer(expected.prefix),
                   [state = state_.get(), channel](const error_code& error, std::size_t) {
                     if (error)
                       state->arrivals.push_back({channel, std::nullopt});
                     else
                       state->read_rest(channel);
                   });
}

std::optional<Arrival> Channels::next(Clock::time_point deadline) {
  state_->io.restart();
  while (state_->arrivals.empty()) {
    // Polling once more keeps an answer that came while this process was not running.
    if (state_->io.run_one_until(deadline) == 0 && state_->io.poll_one() == 0) return std::nullopt;
  }
  Arrival arrival = std::move(state_->arrivals.front());
  state_->arrivals.pop_front();
  return arrival;
}

}  // namespace rankdiff
