// A connected socket, with or without TLS. No call blocks, and none raises SIGPIPE.
#pragma once

#include <cobble/result.hpp>

#include "disk/descriptor.hpp"

#include <openssl/types.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

namespace cobble {

/// The authorities that servers must be signed by. Thread-safe.
class TlsTrust {
 public:
  /// Empty for the system's.
  explicit TlsTrust(std::string authorities_file) : file_(std::move(authorities_file)) {}

  /// The first call reads them.
  Result<SSL_CTX*> context() const;

 private:
  std::string file_;
  mutable std::once_flag loaded_;
  mutable Result<std::shared_ptr<SSL_CTX>> context_ = Error{};
};

/// A failure's message is the bare cause.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}
  /// The server's certificate must name `host`.
  static Result<Channel> secure(Descriptor socket, const TlsTrust& trust, const std::string& host);

  [[nodiscard]] int number() const { return socket_.number(); }
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }
  /// A connection at rest has nothing to read, unless the server has closed it.
  [[nodiscard]] bool is_at_rest() const;

  /// Call until it gives 0, waiting in between for the events that it gives.
  Result<short> shake_hands();
  /// How many bytes it took. Offer the rest again.
  Result<std::size_t> send(std::string_view first, std::string_view second);
  /// Nothing if it would have to wait, and 0 at the end.
  Result<std::optional<std::size_t>> receive(std::span<char> space);

 private:
  struct FreeSession {
    void operator()(SSL* session) const;
  };

  Result<short> awaited_after(int returned);

  Descriptor socket_;
  std::unique_ptr<SSL, FreeSession> session_;
};

}  // namespace cobble
