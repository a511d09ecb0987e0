#include "net/connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace cobble::server {
namespace {

/// A request that trickles in has stalled too: only this much counts as progress.
constexpr std::size_t progress_bytes = 16 * kibibyte;
/// How long a closing connection waits for a silent client to close its side.
constexpr std::chrono::seconds linger(2);

}  // namespace

Connection::Connection(Home& home, std::unique_ptr<Stream> stream,
                       const SessionFactory& make_session, Task on_finished)
    : home_(home),
      stream_(std::move(stream)),
      on_finished_(std::move(on_finished)),
      request_hold_(home.services.request_memory, home.request_check),
      reply_hold_(home.services.reply_memory, home.request_check),
      session_(make_session(*this)) {}

void Connection::pump() {
  if (std::exchange(pumping_, true)) {
    return;
  }
  try {
    work();
  } catch (const std::exception&) {  // Such as running out of memory. Other clients carry on.
    close();
  }
  pumping_ = false;
  if (closed_ && !reading_ && !writing_ && !suspended_ && !yielding_ && on_finished_) {
    home_.loop.post(std::exchange(on_finished_, nullptr));
  }
}

void Connection::work() {
  if (writing_ || yielding_) {
    return;
  }
  while (!closed_ && !outbox_.worth_sending() && step()) {
  }
  if (closed_) {
    return;
  }
  if (outbox_.empty()) {
    reply_hold_.release();
    await_input();
  } else if (flush()) {
    // Others take their turn first. That is fair, and it saves a system call: a read now would find
    // nothing, but by then a busy client has sent its next request.
    home_.loop.post([this] {
      yielding_ = false;
      pump();
    });
    yielding_ = true;
  }
}

bool Connection::step() {
  if (suspended_ || closing_) {
    return false;
  }
  if (session_->step(input_)) {
    return true;
  }
  if (input_.size() == buffer_.size()) {
    refuse({ErrorCode::too_large,
            fmt::format("a line of the request is too long; the limit is {} bytes", input_bytes)});
  }
  return false;
}

/// Returns true if everything has left.
bool Connection::flush() {
  while (!outbox_.empty()) {
    const auto written = stream_->write(outbox_.unsent());
    if (!written) {
      close();
      return false;
    }
    outbox_.mark_sent(written->bytes);
    if (written->full) {
      note_progress();
      reply_hold_.stalled_since(progress_);
      reply_hold_.claim(outbox_.held_bytes());
      stream_->await_writable(*this);
      writing_ = true;
      return false;
    }
    if (outbox_.empty()) {
      note_progress();
      reply_hold_.not_stalled();
    }
  }
  return true;
}

void Connection::await_input() {
  if (suspended_) {
    return;
  }
  if (closing_) {
    // Closing with input unread would reset the connection, and could destroy the last reply.
    input_ = {};
    if (!lingering_since_) {
      lingering_since_ = progress_ = now();
      stream_->end_sending();
    }
  }
  if (!reading_) {
    if (!input_.empty()) {
      std::memmove(buffer_.data(), input_.data(), input_.size());
    }
    input_ = {buffer_.data(), input_.size()};
    request_hold_.stalled_since(progress_);
    stream_->read(std::span(buffer_).subspan(input_.size()), *this);
    reading_ = true;
  }
}

void Connection::on_read(std::size_t bytes) {
  reading_ = false;
  request_hold_.not_stalled();
  received_since_progress_ += bytes;
  if (bytes == 0) {
    close();
  } else if (closing_ || received_since_progress_ >= progress_bytes ||
             (input_.empty() && session_->between_requests())) {
    note_progress();
  }
  input_ = {buffer_.data(), input_.size() + bytes};
  pump();
}

void Connection::on_writable() {
  writing_ = false;
  // The session must not add more until what waited has left.
  if (!closed_) {
    flush();
  }
  pump();
}

void Connection::note_progress() {
  progress_ = now();
  received_since_progress_ = 0;
}

void Connection::check(Instant moment) {
  const ServerOptions& options = services().options;
  const auto quiet = moment - progress_;
  if (closed_) {
    return;
  }
  if (writing_) {
    if (reply_hold_.evicted() || quiet > options.stall_timeout) {
      close();
    }
  } else if (!reading_) {
    return;  // It waits for us.
  } else if (lingering_since_) {
    if (quiet > linger || moment - *lingering_since_ > options.stall_timeout) {
      close();
    }
  } else if (input_.empty() && session_->between_requests()) {
    if (stopping() || quiet > options.idle_timeout) {
      close();
    }
  } else if (request_hold_.evicted()) {
    refuse(services().request_memory.exhausted());
  } else if (quiet > options.stall_timeout) {
    refuse({ErrorCode::timed_out,
            fmt::format("the request stalled; the limit is {} ms", options.stall_timeout.count())});
  }
}

void Connection::refuse(const Error& error) {
  session_->refuse(error);
  closing_ = true;
  pump();
}

void Connection::close() {
  if (!std::exchange(closed_, true)) {
    stream_->close();
    outbox_.clear();
    pump();
  }
}

void Connection::record(RequestSeries& series, std::optional<ErrorCode> error,
                        Instant start) const {
  series.record(home_.index, error, now() - start);
}

template <typename Outcome>
void Connection::resume(std::function<void(Outcome)>& then, Outcome outcome) {
  suspended_ = false;
  // Moved out first, since it may start another wait.
  if (const auto callback = std::exchange(then, nullptr); !closed_) {
    try {
      callback(std::move(outcome));
      if (writing_) {
        reply_hold_.claim(outbox_.held_bytes());
      }
    } catch (const std::exception&) {
      close();
    }
  }
  if (!pumping_) {
    progress_ = writing_ ? progress_ : now();  // The wait was not the client's doing.
    pump();
  }
}

void Connection::read(const Query& query, ReadCallback then) {
  after_read_ = std::move(then);
  suspended_ = true;
  services().database.read(query, [this](Result<Values> values) {
    if (home_.loop.is_current()) {
      resume(after_read_, std::move(values));
    } else {
      home_.loop.post(
          [this, values = std::move(values)]() mutable { resume(after_read_, std::move(values)); });
    }
  });
}

void Connection::run(Lane lane, std::function<Result<void>()> job,
                     std::function<void(Result<void>)> then) {
  after_job_ = std::move(then);
  Result<void> accepted = services().workers.submit(lane, [this, job = std::move(job)] {
    Result<void> outcome;
    try {
      outcome = job();
    } catch (const std::exception& exception) {
      outcome = Error{ErrorCode::internal, exception.what()};
    }
    home_.loop.post([this, outcome] { resume(after_job_, outcome); });
  });
  suspended_ = true;
  if (!accepted) {
    resume(after_job_, std::move(accepted));
  }
}

Result<void> Connection::grow(std::string& buffer, std::size_t more, std::uint64_t most) {
  const std::size_t needed = buffer.size() + more;
  if (needed <= buffer.capacity()) {
    return {};
  }
  // By what has arrived, not by what was announced: announcing costs a client nothing.
  const std::size_t capacity = std::max(needed, std::min<std::size_t>(2 * needed, most));
  if (capacity > small_request_bytes) {
    COBBLE_TRY(request_hold_.ask(capacity));
  }
  std::string larger;  // A string in use would round its capacity up further.
  larger.reserve(capacity);
  buffer.swap(larger.append(buffer));
  return {};
}

void Connection::recycle(std::string& buffer) {
  buffer.clear();
  if (buffer.capacity() > small_request_bytes) {
    buffer.shrink_to_fit();
  }
  request_hold_.release();
}

Result<void> Connection::admit(const protocol::Body& reply) {
  if (!services().reply_memory.is_large(reply.held_bytes())) {
    return {};
  }
  return reply_hold_.ask(outbox_.held_bytes() + reply.held_bytes());
}

}  // namespace cobble::server
