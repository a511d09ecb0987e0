// Connections to one server, kept open between calls.
#pragma once

#include <cobble/result.hpp>

#include "base/threads.hpp"
#include "cluster/channel.hpp"

#include <sys/socket.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cobble {

struct ServerUrl {
  /// http[s]://HOST[:PORT][/PREFIX], or HOST:PORT.
  static Result<ServerUrl> parse(std::string_view text);

  std::string host;
  std::string port;
  std::string authority;  ///< For the Host header.
  std::string prefix;     ///< Of every path.
  bool secure = false;

  /// For messages.
  [[nodiscard]] std::string origin() const { return (secure ? "https://" : "http://") + authority; }
};

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;
};
using SocketAddresses = std::shared_ptr<const std::vector<SocketAddress>>;

/// Starts connecting a non-blocking socket. A failure's message is the bare cause.
Result<Descriptor> begin_connect(const SocketAddress& address);

/// Thread-safe. Only `resolve` blocks.
class ConnectionPool {
 public:
  /// `trust` is for a secure URL.
  ConnectionPool(ServerUrl url, std::shared_ptr<const TlsTrust> trust)
      : url_(std::move(url)), trust_(std::move(trust)) {}

  [[nodiscard]] const ServerUrl& url() const { return url_; }

  Result<void> resolve();
  /// For when no address answers: the name may have moved.
  void resolve_in_background();
  SocketAddresses addresses();

  /// The connection that was used last, or a closed socket if there is none.
  Channel take();
  void give_back(Channel channel);
  /// Over a socket that has just connected.
  Result<Channel> open(Descriptor socket) const;

 private:
  const ServerUrl url_;
  const std::shared_ptr<const TlsTrust> trust_;
  std::mutex mutex_;  // Guards the two below.
  SocketAddresses addresses_ = std::make_shared<std::vector<SocketAddress>>();
  std::vector<Channel> idle_;
  std::atomic<bool> resolving_ = false;
  ThreadPool resolver_{"cobble-resolve", 1};
};

}  // namespace cobble
