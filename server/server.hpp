// Serving a database over HTTP and the Redis protocol.
#pragma once

#include <cobble/database.hpp>
#include <cobble/limits.hpp>
#include <cobble/result.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cobble::server {

struct ServerOptions {
  /// HOST:PORT, with an IPv6 address in brackets. Port 0 takes any free one.
  std::string listen = "127.0.0.1:7070";
  /// Empty for no Redis listener.
  std::string redis_listen{};
  std::string redis_table{default_table};
  /// Network threads; 0 for one a core.
  unsigned threads = 0;

  /// PEM files. With both, every listener speaks only TLS.
  std::string tls_certificate{};
  std::string tls_key{};

  /// Allows everything. Empty for none.
  std::string token{};
  /// Allows reads only. Needs `token`.
  std::string read_token{};
  /// Listen beyond loopback without a token.
  bool no_auth = false;
  /// Further names by which clients reach a server that has no token (--allow-host).
  std::vector<std::string> allowed_hosts{};
  /// The directories and s3:// prefixes below which POST /import may read. Without one it is off.
  std::vector<std::string> import_roots{};

  /// The same for the feeds of the subsets that requests may set.
  std::vector<std::string> feed_roots{};

  /// Of both protocols together.
  std::uint32_t max_connections = 4096;
  /// By default the largest write, with room for its framing.
  std::uint64_t max_body_bytes = max_write_bytes + mebibyte;
  /// For the requests of all connections, and for the replies that their clients have yet to take.
  /// Past half of either, stalled clients are closed and large newcomers are refused.
  std::uint64_t request_memory_bytes = 512 * mebibyte;
  std::uint64_t reply_memory_bytes = 512 * mebibyte;

  /// How long a connection may rest between requests.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(5);
  /// How long a client may stall while sending a request or taking a reply.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds(30);
  /// How long a stop waits for clients before it closes their connections.
  std::chrono::milliseconds stop_timeout = std::chrono::seconds(10);
};

/// As bound: HOST:PORT, with the real port.
struct Addresses {
  std::string http{};
  bool secure = false;
  std::string redis{};  ///< Empty if off.
};

/// Its error ends the server.
using OnListening = std::function<Result<void>(const Addresses&)>;

/// Finds what is wrong with the options, without binding anything.
Result<void> check_options(const ServerOptions& options);

/// Serves until SIGINT or SIGTERM, then finishes the requests under way and returns. A second
/// signal ends the process at once. `on_listening` is called once clients can connect.
Result<void> serve(const Database& database, const ServerOptions& options,
                   const OnListening& on_listening);

}  // namespace cobble::server
