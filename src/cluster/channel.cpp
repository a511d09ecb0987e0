#include "cluster/channel.hpp"

#include "base/errors.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace cobble {
namespace {

bool would_block() { return errno == EAGAIN || errno == EINTR; }

Error broken(std::string_view cause) { return {ErrorCode::unavailable, std::string(cause)}; }

Error last_system_error() { return broken(std::generic_category().message(errno)); }

std::string_view last_tls_error() {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  return reason != nullptr ? reason : "it closed the connection";
}

iovec vector_of(std::string_view bytes) { return {const_cast<char*>(bytes.data()), bytes.size()}; }

int send_quietly(BIO* bio, const char* bytes, int size) {
  BIO_clear_retry_flags(bio);
  const auto socket = static_cast<int>(reinterpret_cast<std::intptr_t>(BIO_get_data(bio)));
  const ssize_t sent = ::send(socket, bytes, size, MSG_NOSIGNAL);
  if (sent < 0 && would_block()) {
    BIO_set_retry_write(bio);
  }
  return static_cast<int>(sent);
}

/// OpenSSL's own way to write to a socket would raise SIGPIPE in the host program.
BIO* quiet_writer(int socket) {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "quiet");
    BIO_meth_set_write(made, send_quietly);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  BIO* const bio = BIO_new(method);
  if (bio != nullptr) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only carried.
    BIO_set_data(bio, reinterpret_cast<void*>(std::intptr_t{socket}));
    BIO_set_init(bio, 1);
  }
  return bio;
}

}  // namespace

Result<SSL_CTX*> TlsTrust::context() const {
  std::call_once(loaded_, [this] {
    std::shared_ptr<SSL_CTX> made(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!made || (file_.empty() ? SSL_CTX_set_default_verify_paths(made.get())
                                : SSL_CTX_load_verify_file(made.get(), file_.c_str())) != 1) {
      context_ = fail(ErrorCode::invalid_argument, "cannot read certificates from {}: {}",
                      quote(file_), last_tls_error());
      return;
    }
    SSL_CTX_set_verify(made.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_min_proto_version(made.get(), TLS1_2_VERSION);
    SSL_CTX_set_options(made.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(made.get(),
                     SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(made.get(), 1);
    context_ = std::move(made);
  });
  COBBLE_TRY(context_);
  return context_->get();
}

void Channel::FreeSession::operator()(SSL* session) const { SSL_free(session); }

Result<Channel> Channel::secure(Descriptor socket, const TlsTrust& trust, const std::string& host) {
  COBBLE_ASSIGN(SSL_CTX* const context, trust.context());
  Channel channel(std::move(socket));
  channel.session_.reset(SSL_new(context));
  SSL* const session = channel.session_.get();
  if (session == nullptr) {
    return broken(last_tls_error());
  }
  SSL_set_bio(session, BIO_new_socket(channel.number(), BIO_NOCLOSE),
              quiet_writer(channel.number()));
  SSL_set_connect_state(session);
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) == 1;
  if (!is_address && (SSL_set1_host(session, host.c_str()) != 1 ||
                      SSL_set_tlsext_host_name(session, host.c_str()) != 1)) {
    return broken(last_tls_error());
  }
  return channel;
}

bool Channel::is_at_rest() const {
  pollfd interest{.fd = number(), .events = POLLIN, .revents = 0};
  return ::poll(&interest, 1, 0) == 0;
}

/// 0 if the server has ended the session.
Result<short> Channel::awaited_after(int returned) {
  switch (SSL_get_error(session_.get(), returned)) {
    case SSL_ERROR_WANT_READ: return POLLIN;
    case SSL_ERROR_WANT_WRITE: return POLLOUT;
    case SSL_ERROR_ZERO_RETURN: return 0;
    case SSL_ERROR_SYSCALL: return last_system_error();
    default: break;
  }
  if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    return fail(ErrorCode::unavailable, "its certificate is refused ({}); see --tls-ca",
                X509_verify_cert_error_string(verdict));
  }
  return fail(ErrorCode::unavailable, "TLS failed ({})", last_tls_error());
}

Result<short> Channel::shake_hands() {
  if (!session_) {
    return 0;
  }
  ERR_clear_error();
  const int returned = SSL_do_handshake(session_.get());
  if (returned == 1) {
    return 0;
  }
  COBBLE_ASSIGN(const short awaited, awaited_after(returned));
  return awaited != 0 ? Result(awaited) : broken("it closed the connection");
}

Result<std::size_t> Channel::send(std::string_view first, std::string_view second) {
  if (!session_) {
    std::array pieces{vector_of(first), vector_of(second)};
    msghdr message{};
    message.msg_iov = pieces.data();
    message.msg_iovlen = pieces.size();
    const ssize_t sent = ::sendmsg(number(), &message, MSG_NOSIGNAL);
    if (sent < 0 && !would_block()) {
      return last_system_error();
    }
    return static_cast<std::size_t>(std::max<ssize_t>(sent, 0));
  }
  // A small request goes as one record.
  const bool joins = !first.empty() && first.size() + second.size() <= SSL3_RT_MAX_PLAIN_LENGTH;
  const std::string joined = joins ? std::string(first).append(second) : std::string();
  std::string_view bytes = first.empty() ? second : first;
  bytes = joins ? joined : bytes;
  ERR_clear_error();
  std::size_t sent = 0;
  if (SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &sent) != 1) {
    COBBLE_ASSIGN(const short awaited, awaited_after(0));
    COBBLE_TRY(awaited != 0 ? Result<void>() : broken("it closed the connection"));
  }
  return sent;
}

Result<std::optional<std::size_t>> Channel::receive(std::span<char> space) {
  using Received = std::optional<std::size_t>;
  if (!session_) {
    const ssize_t bytes = ::recv(number(), space.data(), space.size(), 0);
    if (bytes < 0) {
      return would_block() ? Result(Received()) : last_system_error();
    }
    return Received(bytes);
  }
  ERR_clear_error();
  if (std::size_t bytes = 0; SSL_read_ex(session_.get(), space.data(), space.size(), &bytes) == 1) {
    return Received(bytes);
  }
  COBBLE_ASSIGN(const short awaited, awaited_after(0));
  return awaited == 0 ? Received(0) : Received();
}

}  // namespace cobble
