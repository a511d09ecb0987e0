// A TCP connection with one request in flight.
#pragma once

#include "host.hpp"
#include "protocol.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cobble::bench {

/// A server that is silent for this long has failed.
inline constexpr int reply_timeout_seconds = 30;

/// A port on 127.0.0.1 that nobody listens on.
std::string free_port();
bool accepts_connections(const std::string& address);

class Connection {
 public:
  explicit Connection(const Endpoint& endpoint);

  [[nodiscard]] int descriptor() const { return socket_.number(); }
  /// Forgets the last reply.
  void send(std::string_view request);
  /// Waits for more of the reply, and returns all of it so far.
  std::string_view receive();
  /// Sends a Redis command that is answered with a status or a string, and waits for that.
  std::string call(const std::vector<std::string>& words);

 private:
  Descriptor socket_;
  std::string buffer_;
  std::size_t received_ = 0;
};

}  // namespace cobble::bench
