#include "cluster/http_call.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"

#include <algorithm>
#include <system_error>

namespace cobble {
namespace {

Instant now() { return std::chrono::steady_clock::now(); }

std::string describe_errno(int value) { return std::generic_category().message(value); }

}  // namespace

void poll_until(std::span<pollfd> interests, Instant when) {
  const std::int64_t left = std::chrono::nanoseconds(std::max(when, now()) - now()).count();
  constexpr std::int64_t second = 1'000'000'000;
  const timespec timeout{.tv_sec = left / second,
                         .tv_nsec = std::max<std::int64_t>(left % second, 0)};
  ::ppoll(interests.data(), interests.size(), when == Instant::max() ? nullptr : &timeout, nullptr);
}

Result<HttpResponse> HttpCall::run() {
  for (advance(0); !outcome_;) {
    pollfd ready = interest();
    poll_until({&ready, 1}, expiry());
    advance(ready.revents);
  }
  return std::move(*outcome_);
}

pollfd HttpCall::interest() const {
  if (phase_ == Phase::connecting) {
    return {.fd = connecting_.number(), .events = POLLOUT, .revents = 0};
  }
  // A server that refuses a request answers before it has taken all of it.
  const short events = phase_ == Phase::receiving ? POLLIN : POLLIN | POLLOUT;
  return {.fd = channel_.number(),
          .events = phase_ == Phase::greeting ? awaited_ : events,
          .revents = 0};
}

void HttpCall::advance(short events) {
  try {
    step(events);
    if (!outcome_ && now() >= expiry()) {
      time_out();
    }
  } catch (const std::exception& exception) {
    give_up(ErrorCode::internal, exception.what());
  }
}

void HttpCall::step(short events) {
  if (phase_ == Phase::unstarted) {
    if (now() < request_.deadline) {
      start();
    }
  } else if (events == 0) {
    return;
  } else if (phase_ == Phase::connecting) {
    finish_connecting();
  } else if (phase_ == Phase::greeting) {
    greet();
  } else if (events == POLLOUT) {
    send();
  } else {
    receive();
  }
}

void HttpCall::start() {
  // A harmless request saves the look: it finds out by trying, and is then sent again.
  do {
    channel_ = pool_.take();
  } while (channel_.is_open() && request_.repeat == Repeat::harmful && !channel_.is_at_rest());
  reused_ = channel_.is_open();
  if (reused_) {
    send();
  } else {
    connect_to_next_address("it has no address");
  }
}

void HttpCall::connect_to_next_address(std::string_view last_failure) {
  if (!addresses_) {
    addresses_ = pool_.addresses();
  }
  std::string cause(last_failure);
  while (next_address_ < addresses_->size()) {
    auto socket = begin_connect((*addresses_)[next_address_++]);
    if (socket) {
      connecting_ = std::move(socket).value();
      phase_ = Phase::connecting;
      step_expiry_ = now() + request_.connect_timeout;
      return;
    }
    cause = socket.error().message;
  }
  pool_.resolve_in_background();
  outcome_ =
      fail(ErrorCode::unavailable, "no server answers at {} ({})", pool_.url().origin(), cause);
}

void HttpCall::finish_connecting() {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(connecting_.number(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) {
    connect_to_next_address(describe_errno(error));
  } else if (auto opened = pool_.open(std::move(connecting_))) {
    channel_ = std::move(opened).value();
    phase_ = Phase::greeting;
    greet();
  } else {
    outcome_ = opened.error();
  }
}

void HttpCall::greet() {
  const Result<short> awaited = channel_.shake_hands();
  if (!awaited) {
    give_up(ErrorCode::unavailable, awaited.error().message);
  } else if (awaited_ = *awaited; awaited_ == 0) {
    send();
  }
}

Result<std::string_view> HttpCall::unsent_body() {
  const std::uint64_t offset = sent_ - std::min<std::uint64_t>(sent_, request_.head.size());
  if (request_.stream == nullptr) {
    return std::string_view(request_.body).substr(offset);
  }
  if (offset == piece_offset_ + piece_.size()) {
    COBBLE_ASSIGN(piece_, request_.stream->next());
    piece_offset_ = offset;
    if (piece_.empty() && offset < request_.stream_bytes) {
      return fail(ErrorCode::corrupt, "the body of the request is cut short");
    }
  }
  return piece_.substr(offset - piece_offset_);
}

void HttpCall::send() {
  const auto body = unsent_body();
  if (!body) {
    outcome_ = body.error();
    return;
  }
  const std::string_view head = request_.head;
  const Result<std::size_t> sent =
      channel_.send(head.substr(std::min<std::uint64_t>(sent_, head.size())), *body);
  // After a failure, reading tells what happened: the server may have said why.
  const bool failed = !sent;
  sent_ += sent ? *sent : 0;
  sent_all_ = sent_ == head.size() + request_.body.size() + request_.stream_bytes;
  phase_ = sent_all_ || failed ? Phase::receiving : Phase::sending;
  note_progress();
}

void HttpCall::receive() {
  while (!reader_.done()) {
    const auto bytes = channel_.receive(reader_.space());
    if (!bytes) {
      lose_connection(bytes.error().message);
      return;
    }
    if (!*bytes) {
      return;
    }
    if (const auto read = reader_.received(**bytes); !read) {
      lose_connection(read.error().message);
      return;
    }
    note_progress();
  }
  outcome_ = reader_.response();
  if (sent_all_ && reader_.keep_alive()) {
    pool_.give_back(std::move(channel_));
  }
}

void HttpCall::lose_connection(std::string_view cause) {
  // A stream cannot go back.
  const bool may_repeat = (request_.repeat == Repeat::harmless || !sent_all_) && piece_offset_ == 0;
  if (reused_ && !reader_.started() && may_repeat) {
    reused_ = false;
    sent_ = 0;
    sent_all_ = false;
    connect_to_next_address(cause);
  } else {
    give_up(ErrorCode::unavailable, cause);
  }
}

void HttpCall::time_out() {
  if (step_expiry_ >= request_.deadline) {
    give_up(ErrorCode::timed_out, "the deadline passed");
  } else if (phase_ == Phase::connecting || phase_ == Phase::greeting) {
    connect_to_next_address(
        fmt::format("no connection in {} ms", request_.connect_timeout.count()));
  } else {
    give_up(ErrorCode::timed_out,
            fmt::format("it was silent for {} ms", request_.silence_timeout->count()));
  }
}

void HttpCall::give_up(ErrorCode code, std::string_view cause) {
  const bool in_doubt = request_.repeat == Repeat::harmful && sent_all_;
  outcome_ = fail(in_doubt ? ErrorCode::io : code, "no answer from {}: {}{}", pool_.url().origin(),
                  cause, in_doubt ? "; the request may or may not have taken effect" : "");
}

void HttpCall::note_progress() {
  progressed_at_ = now();
  step_expiry_ =
      request_.silence_timeout ? progressed_at_ + *request_.silence_timeout : Instant::max();
}

}  // namespace cobble
