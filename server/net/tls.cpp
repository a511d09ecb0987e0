#include "net/tls.hpp"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

namespace cobble::server {
namespace {

using Direction = SocketStream::Direction;
using SslPointer = std::unique_ptr<SSL, decltype(&SSL_free)>;

class TlsStream final : public Stream {
 public:
  TlsStream(std::unique_ptr<SocketStream> socket, SslPointer session, EventLoop& loop)
      : socket_(std::move(socket)), session_(std::move(session)), loop_(loop) {}

  void read(std::span<char> buffer, Observer& observer) override {
    std::size_t bytes = 0;
    ERR_clear_error();
    if (session_ && SSL_read_ex(session_.get(), buffer.data(), buffer.size(), &bytes) != 1) {
      if (const auto direction = awaited()) {
        socket_->when_ready(*direction, [this, buffer, &observer] { read(buffer, observer); });
        return;
      }
    }
    loop_.post([&observer, bytes] { observer.on_read(bytes); });
  }

  std::optional<Written> write(std::span<const std::string_view> pieces) override {
    Written written;
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
    for (std::size_t offset = 0; !pieces.empty();) {
      // Records are full, whatever the pieces. After a wait the same bytes come again, as they
      // must.
      std::size_t size = 0;
      for (; !pieces.empty() && size < record.size(); offset = 0, pieces = pieces.subspan(1)) {
        const std::size_t copied = pieces.front().copy(&record[size], record.size() - size, offset);
        size += copied;
        offset += copied;
        if (offset < pieces.front().size()) {
          break;
        }
      }
      ERR_clear_error();
      std::size_t sent = 0;
      if (!session_ || SSL_write_ex(session_.get(), record.data(), size, &sent) != 1) {
        const auto direction = session_ ? awaited() : std::nullopt;
        write_awaits_ = direction.value_or(Direction::out);
        written.full = true;
        return direction ? std::optional(written) : std::nullopt;
      }
      written.bytes += sent;
    }
    return written;
  }

  void await_writable(Observer& observer) override {
    socket_->when_ready(write_awaits_, [&observer] { observer.on_writable(); });
  }

  void end_sending() override {
    if (session_) {
      SSL_shutdown(session_.get());
    }
    socket_->end_sending();
  }

  void close() override {
    session_.reset();  // Its descriptor's number may go to another connection.
    socket_->close();
  }

 private:
  /// After a call that failed. Nothing if waiting would not help.
  std::optional<Direction> awaited() {
    switch (SSL_get_error(session_.get(), 0)) {
      case SSL_ERROR_WANT_READ: return Direction::in;
      case SSL_ERROR_WANT_WRITE: return Direction::out;
      default: return std::nullopt;
    }
  }

  std::unique_ptr<SocketStream> socket_;
  SslPointer session_;
  EventLoop& loop_;
  Direction write_awaits_ = Direction::out;
};

Error unusable(std::string_view what, std::string_view file) {
  const unsigned long code = ERR_peek_error();
  const char* const reason = ERR_reason_error_string(code);
  return {ErrorCode::invalid_argument,
          fmt::format(
              "cannot use {} as {}: {}", file, what,
              reason != nullptr ? reason : std::generic_category().message(ERR_GET_REASON(code)))};
}

}  // namespace

Result<std::shared_ptr<const TlsIdentity>> TlsIdentity::load(const std::string& certificate_file,
                                                             const std::string& key_file) {
  ERR_clear_error();
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context ||
      SSL_CTX_use_certificate_chain_file(context.get(), certificate_file.c_str()) != 1) {
    return unusable("a certificate", certificate_file);
  }
  // A server has nobody to ask for a key's pass phrase.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return unusable("the certificate's key", key_file);
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_num_tickets(context.get(), 0);  // Clients keep their connections instead.
  return std::make_shared<const TlsIdentity>(std::move(context));
}

std::unique_ptr<Stream> TlsIdentity::secure(std::unique_ptr<SocketStream> socket,
                                            EventLoop& loop) const {
  SslPointer session(SSL_new(context_.get()), SSL_free);
  if (!session || SSL_set_fd(session.get(), socket->descriptor()) != 1) {
    return nullptr;
  }
  SSL_set_accept_state(session.get());
  return std::make_unique<TlsStream>(std::move(socket), std::move(session), loop);
}

}  // namespace cobble::server
