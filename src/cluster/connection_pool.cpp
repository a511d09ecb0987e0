#include "cluster/connection_pool.hpp"

#include "base/errors.hpp"

#include <boost/url/parse.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <charconv>
#include <cstring>
#include <system_error>

namespace cobble {
namespace {

constexpr std::size_t max_idle_connections = 128;

/// Boost.URL 1.81 wraps some numbers that are too large.
bool is_port(std::string_view digits) {
  std::uint16_t port = 0;
  return std::from_chars(digits.begin(), digits.end(), port).ec == std::errc() && port != 0;
}

void set_option(const Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.number(), level, name, &value, sizeof value);
}

}  // namespace

Result<ServerUrl> ServerUrl::parse(std::string_view text) {
  const bool has_scheme = text.contains("://");
  const std::string whole = fmt::format("{}{}", has_scheme ? "" : "http://", text);
  const auto url = boost::urls::parse_uri(whole);
  if (text.contains('@')) {  // Not quoted: it may hold a password.
    return fail(ErrorCode::invalid_argument, "a server's URL takes no user name; give a token");
  }
  const bool secure = url && url->scheme_id() == boost::urls::scheme::https;
  if (!url || (url->scheme_id() != boost::urls::scheme::http && !secure) ||
      url->host_address().empty() || (url->has_port() && !is_port(url->port())) ||
      url->has_query() || url->has_fragment()) {
    return fail(ErrorCode::invalid_argument,
                "{} is not a URL of the form http://HOST:PORT or https://HOST:PORT", quote(text));
  }
  const char* const usual_port = secure ? "443" : "80";
  std::string prefix(url->encoded_path());
  prefix.erase(prefix.find_last_not_of('/') + 1);
  return ServerUrl{.host = url->host_address(),
                   .port = url->has_port() ? std::string(url->port()) : usual_port,
                   .authority = std::string(url->encoded_host_and_port()),
                   .prefix = std::move(prefix),
                   .secure = secure};
}

Result<Descriptor> begin_connect(const SocketAddress& address) {
  Descriptor socket(
      ::socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto* const target = reinterpret_cast<const sockaddr*>(&address.storage);
  if (!socket.is_open() ||
      (::connect(socket.number(), target, address.size) != 0 && errno != EINPROGRESS)) {
    return Error{.code = ErrorCode::unavailable, .message = std::generic_category().message(errno)};
  }
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  // Calls without a time limit must still notice a machine that has vanished.
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
  return socket;
}

Result<void> ConnectionPool::resolve() {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(url_.host.c_str(), url_.port.c_str(), &hints, &first)) {
    return fail(ErrorCode::unavailable, "cannot find the host {}: {}", quote(url_.host),
                ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  auto found = std::make_shared<std::vector<SocketAddress>>();
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    SocketAddress& address = found->emplace_back();
    address.size = each->ai_addrlen;
    std::memcpy(&address.storage, each->ai_addr, each->ai_addrlen);
  }
  const std::lock_guard lock(mutex_);
  addresses_ = std::move(found);
  return {};
}

void ConnectionPool::resolve_in_background() {
  if (!resolving_.exchange(true)) {
    resolver_.post([this] {
      static_cast<void>(resolve());  // After a failure, the old addresses are still the best guess.
      resolving_ = false;
    });
  }
}

SocketAddresses ConnectionPool::addresses() {
  const std::lock_guard lock(mutex_);
  return addresses_;
}

Channel ConnectionPool::take() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    return Channel();
  }
  Channel channel = std::move(idle_.back());
  idle_.pop_back();
  return channel;
}

void ConnectionPool::give_back(Channel channel) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < max_idle_connections) {
    idle_.push_back(std::move(channel));
  }
}

Result<Channel> ConnectionPool::open(Descriptor socket) const {
  return url_.secure ? Channel::secure(std::move(socket), *trust_, url_.host)
                     : Channel(std::move(socket));
}

}  // namespace cobble
