// One client, whatever its protocol: reading, sending, waiting for the store, limits and closing.
// A connection lives on one thread, takes one request at a time, and reads nothing more while a
// reply waits to be sent.
#pragma once

#include <cobble/body.hpp>
#include <cobble/limits.hpp>
#include <cobble/query.hpp>
#include <cobble/values.hpp>

#include "net/event_loop.hpp"
#include "net/outbox.hpp"
#include "net/request_memory.hpp"
#include "net/services.hpp"

#include <array>
#include <functional>
#include <memory>
#include <string_view>

namespace cobble::server {

class Connection;

/// The protocol's side of a connection.
class Session {
 public:
  virtual ~Session() = default;

  /// Does a bounded piece of work, and removes what it has used from `input`. Returns false if it
  /// can do nothing without more input.
  virtual bool step(std::string_view& input) = 0;
  [[nodiscard]] virtual bool between_requests() const = 0;
  /// Drops the request that is arriving, and sends why the connection is about to close.
  virtual void refuse(const Error& error) = 0;
};

using SessionFactory = std::function<std::unique_ptr<Session>(Connection&)>;

/// The thread that a connection lives on.
struct Home {
  Services& services;
  EventLoop& loop;
  unsigned index = 0;
  bool stopping = false;
  /// Has every connection's `check` called soon. For any thread.
  std::function<void()> request_check{};
};

class Connection final : public RequestMemory, private Stream::Observer {
 public:
  /// A request this small is not charged to the budget, and its buffer is kept for the next.
  static constexpr std::size_t small_request_bytes = 16 * kibibyte;

  /// `on_finished` is posted once nothing refers to this object, and should destroy it.
  Connection(Home& home, std::unique_ptr<Stream> stream, const SessionFactory& make_session,
             Task on_finished);

  // For the thread that owns it.
  void start() { pump(); }
  /// Applies time limits, evictions and a stop.
  void check(Instant moment);
  /// Says why, and closes.
  void refuse(const Error& error);
  void close();

  // For its session.
  [[nodiscard]] Services& services() const { return home_.services; }
  [[nodiscard]] bool stopping() const { return home_.stopping; }
  void send(protocol::Body body) { outbox_.add(std::move(body)); }
  void close_after_sending() { closing_ = true; }
  void record(RequestSeries& series, std::optional<ErrorCode> error, Instant start) const;

  /// Both suspend the session until they have called `then`, on this thread and perhaps at once.
  void read(const Query& query, ReadCallback then);
  void run(Lane lane, std::function<Result<void>()> job, std::function<void(Result<void>)> then);

  Result<void> grow(std::string& buffer, std::size_t more, std::uint64_t most) override;
  void recycle(std::string& buffer) override;
  /// Charges the budget for what a session keeps between requests, until the next `recycle`.
  Result<void> hold(std::uint64_t bytes) {
    return bytes > small_request_bytes ? request_hold_.ask(bytes) : Result<void>();
  }
  /// Fails if the budget has no room for a large reply.
  Result<void> admit(const protocol::Body& reply);

 private:
  void on_read(std::size_t bytes) override;
  void on_writable() override;

  void pump();
  void work();
  bool step();
  bool flush();
  void await_input();
  template <typename Outcome>
  void resume(std::function<void(Outcome)>& then, Outcome outcome);
  void note_progress();

  Home& home_;
  std::unique_ptr<Stream> stream_;
  Task on_finished_;
  MemoryBudget::Hold request_hold_;
  MemoryBudget::Hold reply_hold_;
  Outbox outbox_;
  ReadCallback after_read_;
  std::function<void(Result<void>)> after_job_;

  // What it waits for. While any of these is set, something refers to this object.
  bool reading_ = false;
  bool writing_ = false;
  bool suspended_ = false;
  bool yielding_ = false;

  bool pumping_ = false;
  bool closing_ = false;
  bool closed_ = false;
  std::optional<Instant> lingering_since_;
  Instant progress_ = now();
  std::size_t received_since_progress_ = 0;

  std::unique_ptr<Session> session_;
  std::string_view input_;  // The unused part of `buffer_`.
  std::array<char, input_bytes> buffer_;
};

}  // namespace cobble::server
