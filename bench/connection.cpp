#include "connection.hpp"

#include "failure.hpp"

#include <cobble/limits.hpp>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <memory>

namespace cobble::bench {
namespace {

/// Holds no descriptor if nobody answers.
Descriptor try_connect(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), address.c_str() + colon + 1, &hints, &first);
      error != 0) {
    throw Failure("cannot resolve " + address + ": " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    Descriptor candidate(socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connect(candidate.number(), entry->ai_addr, entry->ai_addrlen) == 0) {
      return candidate;
    }
  }
  return Descriptor();
}

template <typename Value>
void set_option(const Descriptor& socket, int level, int name, const Value& value) {
  must(setsockopt(socket.number(), level, name, &value, sizeof value), "setsockopt");
}

}  // namespace

std::string free_port() {
  const Descriptor probe(must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  must(bind(probe.number(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  must(getsockname(probe.number(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return std::to_string(ntohs(address.sin_port));
}

bool accepts_connections(const std::string& address) { return try_connect(address).number() >= 0; }

Connection::Connection(const Endpoint& endpoint)
    : socket_(try_connect(endpoint.address)), buffer_(16 * kibibyte, '\0') {
  must(socket_.number(), ("cannot connect to " + endpoint.address).c_str());
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket_, SOL_SOCKET, SO_RCVTIMEO, timeval{reply_timeout_seconds, 0});
  set_option(socket_, SOL_SOCKET, SO_SNDTIMEO, timeval{reply_timeout_seconds, 0});
  if (endpoint.protocol == Protocol::redis && !endpoint.token.empty()) {
    call({"AUTH", endpoint.token});
  }
}

void Connection::send(std::string_view request) {
  received_ = 0;
  socket_.write(request);
}

std::string_view Connection::receive() {
  if (received_ == buffer_.size()) {
    buffer_.resize(2 * buffer_.size());
  }
  const ssize_t count =
      must(recv(descriptor(), buffer_.data() + received_, buffer_.size() - received_, 0),
           "cannot receive a reply");
  if (count == 0) {
    throw Failure("the server closed the connection");
  }
  received_ += count;
  return {buffer_.data(), received_};
}

std::string Connection::call(const std::vector<std::string>& words) {
  send(redis_command(words));
  while (true) {
    if (const std::optional<std::string_view> text = read_redis_text(receive())) {
      return std::string(*text);
    }
  }
}

}  // namespace cobble::bench
