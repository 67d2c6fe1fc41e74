// The TCP connections between the harness and the other hosts of a cell.
#pragma once

#include <optional>

#include "matrix/os/files.h"

namespace rankdiff {

// Takes only connections that begin with its secret. All of these throw RunError.
class Listener {
 public:
  Listener();

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] const std::string& secret() const { return secret_; }

  // Nothing if no such connection comes in time.
  [[nodiscard]] std::optional<Descriptor> accept(double seconds) const;

 private:
  Descriptor socket_;
  int port_ = 0;
  std::string secret_;
};

Descriptor connect_to(const std::string& address, int port, const std::string& secret);

// The name of the network interface through which the connection leaves this host.
std::string interface_of(const Descriptor& connection);

}  // namespace rankdiff
