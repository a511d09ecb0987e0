// Sockets, timers, signals and thread pools. Asio provides them, and stays behind this header.
#pragma once

#include <cobble/result.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cobble::server {

using Task = std::move_only_function<void()>;
using Instant = std::chrono::steady_clock::time_point;

inline Instant now() { return std::chrono::steady_clock::now(); }

/// Where to listen.
struct Endpoint {
  /// HOST:PORT, with an IPv6 address in brackets.
  static Result<Endpoint> resolve(std::string_view text);

  std::string host;  ///< As given.
  std::string address;
  std::uint16_t port = 0;
  bool loopback = false;
};

/// A connected socket, for use on its loop's thread.
class Stream {
 public:
  /// Each wait ends in one call, even if the stream is closed meanwhile.
  class Observer {
   public:
    virtual ~Observer() = default;
    /// 0 bytes: nothing more will come.
    virtual void on_read(std::size_t bytes) = 0;
    virtual void on_writable() = 0;
  };

  struct Written {
    std::size_t bytes = 0;
    bool full = false;  ///< Wait before writing more.
  };

  virtual ~Stream() = default;
  virtual void read(std::span<char> buffer, Observer& observer) = 0;
  /// Never waits. Gives nothing if the connection is broken.
  virtual std::optional<Written> write(std::span<const std::string_view> pieces) = 0;
  virtual void await_writable(Observer& observer) = 0;
  virtual void end_sending() = 0;
  virtual void close() = 0;
};

/// A stream that another can be laid over.
class SocketStream : public Stream {
 public:
  enum class Direction : std::uint8_t { in, out };

  /// It does not block.
  [[nodiscard]] virtual int descriptor() = 0;
  /// Calls `then` once, even if the stream is closed meanwhile.
  virtual void when_ready(Direction direction, Task then) = 0;
};

/// Everything happens on the thread that calls `run`. Only `post` and `is_current` are for others.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Returns after `stop`.
  void run();
  void stop();
  void post(Task task);
  [[nodiscard]] bool is_current() const;

  /// One task for each loop.
  void repeat(std::chrono::milliseconds period, Task task);
  /// For the first SIGINT or SIGTERM. A second has its usual effect.
  void on_stop_signal(Task task);

  /// Passes each new connection's descriptor to `accept`. Returns the address as bound.
  Result<std::string> listen(const Endpoint& endpoint, std::function<void(int)> accept);
  void stop_listening();
  /// Takes the descriptor, and closes it if that fails.
  std::unique_ptr<SocketStream> adopt(int descriptor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Destruction first runs what is queued.
class ThreadPool {
 public:
  explicit ThreadPool(unsigned threads);
  ~ThreadPool();
  void post(Task task);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cobble::server
