#include "harness/exec/ranks/channels.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <deque>
#include <utility>

// Boost 1.74's Asio needs <utility> before it.
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

#include "harness/exec/protocol/frame_reader.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Socket = asio::local::stream_protocol::socket;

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
  FrameReader reader;
  std::vector<char> chunk = std::vector<char>(std::size_t{1} << 16);
};

}  // namespace

struct Channels::State {
  asio::io_context io{1};
  std::deque<Channel> channels;
  std::deque<Arrival> arrivals;

  void read_frame(std::size_t index) {
    Channel& channel = channels.at(index);
    try {
      if (std::optional<Frame> frame = channel.reader.take())
        return arrivals.push_back({index, std::move(frame)});
    } catch (const RunError& error) {
      return arrivals.push_back({index, std::nullopt, error.what()});
    }
    channel.socket.async_read_some(asio::buffer(channel.chunk),
                                   [this, index, &channel](const error_code& error, std::size_t count) {
                                     if (error) return arrivals.push_back({index});
                                     channel.reader.add({channel.chunk.data(), count});
                                     read_frame(index);
                                   });
  }
};

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends = {-1, -1};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  return {Descriptor(ends[0], "open a socket to a driver"), Descriptor(ends[1], "open a socket to a driver")};
}

Channels::Channels() : state_(std::make_unique<State>()) {}
Channels::~Channels() = default;

Descriptor Channels::open() {
  auto [ours, theirs] = socket_pair();
  adopt(std::move(ours));
  return std::move(theirs);
}

void Channels::adopt(Descriptor socket) {
  state_->channels.push_back({Socket(state_->io, asio::local::stream_protocol(), socket.release())});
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

void Channels::expect(std::size_t channel) { state_->read_frame(channel); }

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

std::optional<Frame> Channels::await(std::size_t channel, double seconds, bool interruptible) {
  expect(channel);
  for (const Clock::time_point deadline = seconds_from_now(seconds); Clock::now() < deadline;) {
    if (interruptible) throw_if_interrupted();
    if (std::optional<Arrival> arrival = next(seconds_from_now(0.1))) return std::move(arrival->frame);
  }
  return std::nullopt;
}

}  // namespace rankdiff
