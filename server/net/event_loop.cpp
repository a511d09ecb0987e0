#include "net/event_loop.hpp"

#include <cobble/protocol.hpp>

#include <fmt/format.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <list>

namespace cobble::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Naming the executor's type saves a type-erased copy of it in each operation.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<tcp, Executor>;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;

class TcpStream final : public SocketStream {
 public:
  explicit TcpStream(Socket socket) : socket_(std::move(socket)) {}

  void read(std::span<char> buffer, Observer& observer) override {
    socket_.async_read_some(
        asio::buffer(buffer.data(), buffer.size()),
        [&observer](const error_code&, std::size_t bytes) { observer.on_read(bytes); });
  }

  // Asio would pass at most 64 pieces a call.
  std::optional<Written> write(std::span<const std::string_view> pieces) override {
    std::array<iovec, IOV_MAX> vectors;
    msghdr message{};
    message.msg_iov = vectors.data();
    std::size_t offered = 0;
    for (const std::string_view piece : pieces.first(std::min(pieces.size(), vectors.size()))) {
      vectors[message.msg_iovlen++] = {const_cast<char*>(piece.data()), piece.size()};
      offered += piece.size();
    }
    const ssize_t sent = ::sendmsg(socket_.native_handle(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
      return std::nullopt;
    }
    const std::size_t bytes = std::max<ssize_t>(sent, 0);
    return Written{.bytes = bytes, .full = bytes < offered};
  }

  void await_writable(Observer& observer) override {
    socket_.async_wait(Socket::wait_write,
                       [&observer](const error_code&) { observer.on_writable(); });
  }

  int descriptor() override {
    error_code ignored;
    ignored = socket_.native_non_blocking(true, ignored);
    return socket_.native_handle();
  }

  void when_ready(Direction direction, Task then) override {
    socket_.async_wait(direction == Direction::in ? Socket::wait_read : Socket::wait_write,
                       [then = std::move(then)](const error_code&) mutable { then(); });
  }

  void end_sending() override { ::shutdown(socket_.native_handle(), SHUT_WR); }

  void close() override {
    error_code ignored;
    ignored = socket_.close(ignored);
  }

 private:
  Socket socket_;
};

class Listener {
 public:
  Listener(const Executor& executor, const tcp::endpoint& endpoint, std::function<void(int)> accept)
      : acceptor_(executor, endpoint), pause_(executor), accept_(std::move(accept)) {}

  [[nodiscard]] tcp::endpoint bound() const { return acceptor_.local_endpoint(); }
  void close() { acceptor_.close(); }

  void accept_next() {
    if (!acceptor_.is_open()) {
      return;
    }
    acceptor_.async_accept([this](const error_code& error, Socket socket) {
      if (!error && acceptor_.is_open()) {
        accept_(socket.release());
        accept_next();
        return;
      }
      // Descriptors have probably run out, and trying again at once would spin.
      pause_.expires_after(std::chrono::milliseconds(20));
      pause_.async_wait([this](const error_code&) { accept_next(); });
    });
  }

 private:
  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  Timer pause_;
  std::function<void(int)> accept_;
};

std::string spell(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + address + "]" : address,
                     endpoint.port());
}

}  // namespace

Result<Endpoint> Endpoint::resolve(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon == std::string_view::npos ? 0 : colon);
  const std::string_view digits = text.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  host = bracketed ? host.substr(1, host.size() - 2) : host;
  std::uint16_t port = 0;
  const auto [end, bad_port] = std::from_chars(digits.begin(), digits.end(), port);
  if (host.empty() || bad_port != std::errc() || end != digits.end() ||
      (!bracketed && host.contains(':'))) {
    return Error{ErrorCode::invalid_argument,
                 fmt::format("{} is not HOST:PORT, such as 127.0.0.1:7070 or [::1]:7070",
                             protocol::quoted(text))};
  }

  asio::io_context context;
  error_code error;
  const auto found = tcp::resolver(context).resolve(host, "0", tcp::resolver::passive, error);
  if (error || found.empty()) {
    return Error{ErrorCode::invalid_argument, fmt::format("cannot find the host {}: {}",
                                                          protocol::quoted(host), error.message())};
  }
  // Clients try IPv4 by default, so "localhost" had better be 127.0.0.1.
  const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
    return entry.endpoint().address().is_v4();
  });
  const auto address = (v4 != found.end() ? v4 : found.begin())->endpoint().address();
  return Endpoint{.host = std::string(host),
                  .address = address.to_string(),
                  .port = port,
                  .loopback = address.is_loopback()};
}

struct EventLoop::State {
  void tick(std::chrono::milliseconds period) {
    timer.expires_after(period);
    timer.async_wait([this, period](const error_code&) {
      tick(period);
      repeated();
    });
  }

  asio::io_context context{1};
  asio::executor_work_guard<Executor> keep_running{context.get_executor()};
  Timer timer{context};
  Task repeated;
  std::optional<asio::signal_set> signals;
  std::list<Listener> listeners;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() { state_->context.run(); }
void EventLoop::stop() { state_->context.stop(); }
void EventLoop::post(Task task) { asio::post(state_->context, std::move(task)); }

bool EventLoop::is_current() const {
  return state_->context.get_executor().running_in_this_thread();
}

void EventLoop::repeat(std::chrono::milliseconds period, Task task) {
  state_->repeated = std::move(task);
  state_->tick(period);
}

void EventLoop::on_stop_signal(Task task) {
  state_->signals.emplace(state_->context, SIGINT, SIGTERM);
  state_->signals->async_wait([this, task = std::move(task)](const error_code&, int) mutable {
    state_->signals->clear();
    task();
  });
}

Result<std::string> EventLoop::listen(const Endpoint& endpoint, std::function<void(int)> accept) {
  const tcp::endpoint wanted(asio::ip::make_address(endpoint.address), endpoint.port);
  try {
    Listener& listener =
        state_->listeners.emplace_back(state_->context.get_executor(), wanted, std::move(accept));
    listener.accept_next();
    return spell(listener.bound());
  } catch (const boost::system::system_error& error) {
    return Error{ErrorCode::unavailable,
                 fmt::format("cannot listen on {}: {}", spell(wanted), error.code().message())};
  }
}

void EventLoop::stop_listening() {
  for (Listener& listener : state_->listeners) {
    listener.close();
  }
}

std::unique_ptr<SocketStream> EventLoop::adopt(int descriptor) {
  Socket socket(state_->context);
  error_code error;
  // The family matters only to calls that we never make.
  if (socket.assign(tcp::v4(), descriptor, error)) {
    ::close(descriptor);
    return nullptr;
  }
  if (socket.set_option(tcp::no_delay(true), error)) {
    return nullptr;
  }
  return std::make_unique<TcpStream>(std::move(socket));
}

struct ThreadPool::State : asio::thread_pool {
  using thread_pool::thread_pool;
};

ThreadPool::ThreadPool(unsigned threads) : state_(std::make_unique<State>(threads)) {}
ThreadPool::~ThreadPool() { state_->join(); }
void ThreadPool::post(Task task) { asio::post(state_->get_executor(), std::move(task)); }

}  // namespace cobble::server
