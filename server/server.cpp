#include "server.hpp"

#include <cobble/protocol.hpp>

#include "http/session.hpp"
#include "net/network.hpp"
#include "redis/session.hpp"

#include <fmt/format.h>

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

namespace cobble::server {
namespace {

constexpr unsigned max_threads = 1024;

Error invalid(std::string message) { return {ErrorCode::invalid_argument, std::move(message)}; }

Result<void> check_tokens(const ServerOptions& options) {
  COBBLE_TRY(protocol::check_token(options.token));
  COBBLE_TRY(protocol::check_token(options.read_token));
  if (!options.read_token.empty() && options.token.empty()) {
    return invalid("--read-token needs --token; without it, anyone could write");
  }
  if (!options.read_token.empty() && options.read_token == options.token) {
    return invalid("--read-token must differ from --token, or it would allow writes");
  }
  if (options.no_auth && !options.token.empty()) {
    return invalid("give --token or --no-auth, not both");
  }
  return {};
}

Result<Endpoint> allowed_endpoint(std::string_view text, const ServerOptions& options) {
  COBBLE_ASSIGN(Endpoint endpoint, Endpoint::resolve(text));
  if (!endpoint.loopback && options.token.empty() && !options.no_auth) {
    return invalid(fmt::format(
        "{} is beyond loopback, where other machines can connect; set --token, or --no-auth to "
        "let them all in",
        protocol::quoted(text)));
  }
  return endpoint;
}

/// Null if TLS is off.
Result<std::shared_ptr<const TlsIdentity>> load_tls(const ServerOptions& options) {
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    return invalid("give both --tls-cert and --tls-key, or neither");
  }
  if (options.tls_key.empty()) {
    return {nullptr};
  }
  return TlsIdentity::load(options.tls_certificate, options.tls_key);
}

unsigned usable_cores() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
             ? CPU_COUNT(&allowed)
             : std::max(1U, std::thread::hardware_concurrency());
}

/// Raises the limit as far as an ordinary process may.
rlim_t descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

ServerOptions fitted_to_machine(ServerOptions options) {
  options.threads = options.threads == 0 ? usable_cores() : options.threads;
  // Clients must not be able to take the descriptors that the store needs.
  options.max_connections =
      static_cast<std::uint32_t>(std::min<rlim_t>(options.max_connections, descriptor_limit() / 2));
  return options;
}

Result<void> listen_and_run(Services& services, const OnListening& on_listening) {
  const ServerOptions& options = services.options;
  COBBLE_ASSIGN(const Endpoint endpoint, allowed_endpoint(options.listen, options));
  const SessionFactory http_sessions = http::session_factory(services, endpoint);
  const SessionFactory redis_sessions = redis::session_factory(services);

  COBBLE_ASSIGN(services.tls, load_tls(options));
  Network network(services);
  Addresses addresses{.secure = services.tls != nullptr};
  COBBLE_ASSIGN(addresses.http, network.listen(endpoint, http_sessions));
  if (!options.redis_listen.empty()) {
    COBBLE_TRY(services.database.table(options.redis_table));
    COBBLE_ASSIGN(const Endpoint redis_endpoint, allowed_endpoint(options.redis_listen, options));
    COBBLE_ASSIGN(addresses.redis, network.listen(redis_endpoint, redis_sessions));
  }
  COBBLE_TRY(on_listening(addresses));
  network.run();
  return {};
}

}  // namespace

Result<void> check_options(const ServerOptions& options) {
  COBBLE_TRY(check_tokens(options));
  COBBLE_TRY(allowed_endpoint(options.listen, options));
  if (!options.redis_listen.empty()) {
    COBBLE_TRY(allowed_endpoint(options.redis_listen, options));
  }
  COBBLE_TRY(load_tls(options));
  if (options.threads > max_threads) {
    return invalid(
        fmt::format("{} threads are too many; the limit is {}", options.threads, max_threads));
  }
  if (options.max_connections == 0 || options.idle_timeout.count() <= 0 ||
      options.stall_timeout.count() <= 0) {
    return invalid("the connection limit and the idle and stall timeouts must be above zero");
  }
  constexpr std::chrono::days longest(365);
  if (std::max({options.idle_timeout, options.stall_timeout, options.stop_timeout}) > longest) {
    return invalid(fmt::format("a timeout is at most {} days", longest.count()));
  }
  return {};
}

Result<void> serve(const Database& database, const ServerOptions& options,
                   const OnListening& on_listening) {
  COBBLE_TRY(check_options(options));
  Services services{.options = fitted_to_machine(options), .database = database};
  return listen_and_run(services, on_listening);
}

}  // namespace cobble::server
