// TLS on a listener's connections.
#pragma once

#include "net/event_loop.hpp"

#include <openssl/types.h>

namespace cobble::server {

/// A certificate chain and its key. Thread-safe.
class TlsIdentity {
 public:
  static Result<std::shared_ptr<const TlsIdentity>> load(const std::string& certificate_file,
                                                         const std::string& key_file);
  explicit TlsIdentity(std::shared_ptr<SSL_CTX> context) : context_(std::move(context)) {}

  /// The handshake is a part of its first read or write. Null if memory has run out.
  std::unique_ptr<Stream> secure(std::unique_ptr<SocketStream> socket, EventLoop& loop) const;

 private:
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace cobble::server
