// One HTTP request and its response, in steps that never block. The caller's thread can take them,
// or a `CallLoop`.
#pragma once

#include <cobble/result.hpp>

#include "cluster/connection_pool.hpp"
#include "cluster/response_reader.hpp"
#include "objects/folder.hpp"

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace cobble {

using Instant = std::chrono::steady_clock::time_point;

enum class Repeat : std::uint8_t {
  harmless,
  /// Never sent again once the server may have it: a second write could undo a later one.
  harmful,
};

struct HttpRequest {
  std::string head{};
  std::string body{};
  /// In place of `body`, read a piece at a time. Only for `HttpCall::run`.
  PieceStream* stream = nullptr;
  std::uint64_t stream_bytes = 0;
  Repeat repeat = Repeat::harmless;
  std::chrono::milliseconds connect_timeout{};
  std::optional<std::chrono::milliseconds> silence_timeout{};
  Instant deadline = Instant::max();
};

class HttpCall {
 public:
  HttpCall(ConnectionPool& pool, HttpRequest request) : pool_(pool), request_(std::move(request)) {}

  /// Takes every step on this thread.
  Result<HttpResponse> run();

  /// Call first with no events, then whenever `poll` gives some or `expiry` passes.
  void advance(short events);
  [[nodiscard]] pollfd interest() const;
  [[nodiscard]] Instant expiry() const { return std::min(step_expiry_, request_.deadline); }
  /// When it began, or last sent or received anything.
  [[nodiscard]] Instant progressed_at() const { return progressed_at_; }
  [[nodiscard]] bool answering() const { return reader_.started(); }
  /// Set when the call is over.
  std::optional<Result<HttpResponse>>& outcome() { return outcome_; }

 private:
  enum class Phase : std::uint8_t { unstarted, connecting, greeting, sending, receiving };

  void step(short events);
  void start();
  void connect_to_next_address(std::string_view last_failure);
  void finish_connecting();
  void greet();
  void send();
  Result<std::string_view> unsent_body();
  void receive();
  void lose_connection(std::string_view cause);
  void time_out();
  void give_up(ErrorCode code, std::string_view cause);
  void note_progress();

  ConnectionPool& pool_;
  HttpRequest request_;
  Phase phase_ = Phase::unstarted;
  Instant step_expiry_ = Instant::max();
  SocketAddresses addresses_;
  std::size_t next_address_ = 0;
  Descriptor connecting_;
  Channel channel_;
  short awaited_ = 0;  // By the handshake.
  Instant progressed_at_ = std::chrono::steady_clock::now();
  bool reused_ = false;
  std::uint64_t sent_ = 0;
  bool sent_all_ = false;
  std::string_view piece_;
  std::uint64_t piece_offset_ = 0;
  ResponseReader reader_;
  std::optional<Result<HttpResponse>> outcome_;
};

/// Waits for events on any of them, or until `when`.
void poll_until(std::span<pollfd> interests, Instant when);

}  // namespace cobble
