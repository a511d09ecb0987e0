#include "cluster/attempt.hpp"

#include <algorithm>

namespace cobble {
namespace {

using namespace std::chrono_literals;

std::optional<std::size_t> key_count(const Query& query) {
  return query.range ? std::nullopt : std::optional(query.keys.size());
}

}  // namespace

Attempt::Attempt(Routing& routing, const Query& query, std::shared_ptr<Peer> peer,
                 bool crosses_zones)
    : routing_(routing),
      keys_(key_count(query)),
      crosses_zones_(crosses_zones),
      peer_(std::move(peer)) {
  routing_.requests.add();
  peer_->conduct.note_sent(began_);
  if (peer_->remote) {
    call_ = (*peer_->remote)->begin(query);
    call_->advance(0);
  }
}

Attempt::Attempt(Routing& routing, const Query& query, std::function<void()> wake)
    : routing_(routing), keys_(key_count(query)), mailbox_(std::make_shared<Mailbox>()) {
  routing_.requests.add();
  routing_.neighbour->reader.read(query, [mailbox = mailbox_](Result<Values> values) {
    const std::lock_guard lock(mailbox->mutex);
    mailbox->outcome = std::move(values);
    if (mailbox->wake) {
      mailbox->wake();
    }
  });
  const std::lock_guard lock(mailbox_->mutex);
  mailbox_->wake = std::move(wake);
}

Attempt::~Attempt() {
  if (peer_) {
    call_.reset();
    peer_->conduct.note_failed();
  }
}

pollfd Attempt::interest() const {
  return call_ ? call_->interest() : pollfd{.fd = -1, .events = 0, .revents = 0};
}

Instant Attempt::hung_at() const { return progressed_at() + std::max<Latency>(2s, 20 * delay_); }

Instant Attempt::silent_at(Instant now) const {
  const Instant hung = hung_at();
  if (!peer_) {
    return hung;
  }
  const Instant heard = std::max(progressed_at(), now - peer_->conduct.standing(now).silence);
  return std::min(hung, heard + std::max<Latency>(250ms, 5 * delay_));
}

std::optional<Result<Values>> Attempt::advance(short events) {
  if (mailbox_) {
    const std::lock_guard lock(mailbox_->mutex);
    if (mailbox_->outcome) {
      account_for(*mailbox_->outcome, true);
    }
    return std::exchange(mailbox_->outcome, std::nullopt);
  }
  if (call_ && !call_->outcome()) {
    call_->advance(events);
    if (!call_->outcome()) {
      if (events != 0 && call_->answering()) {
        peer_->conduct.note_heard(call_->progressed_at());
      }
      return std::nullopt;
    }
  }
  const bool answered = call_ && call_->outcome()->ok();
  Result<Values> outcome = call_ ? (*peer_->remote)->values_of(std::move(*call_->outcome()), keys_)
                                 : peer_->remote.error();
  account_for(outcome, answered);
  call_.reset();
  peer_.reset();
  return outcome;
}

void Attempt::account_for(const Result<Values>& outcome, bool answered) {
  constexpr std::size_t usual_batch = 16;
  const Instant now = std::chrono::steady_clock::now();
  const auto latency = std::chrono::ceil<Latency>(now - began_);
  if (outcome) {
    routing_.budget.note_success(now);
    routing_.delays.note(keys_.value_or(0), latency);
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < outcome->size(); ++index) {
      bytes += (*outcome)[index].value_or("").size();
    }
    (crosses_zones_ ? routing_.cross_zone_bytes : routing_.zone_bytes).add(bytes);
  }
  if (!peer_) {
    return;
  }
  if (outcome) {
    peer_->conduct.note_answered(
        now, latency / std::max<std::size_t>(keys_.value_or(0) / usual_batch, 1));
  } else if (answered && outcome.error().code != ErrorCode::overloaded &&
             outcome.error().code != ErrorCode::unauthorized) {
    peer_->conduct.note_answered(now, std::nullopt);
  } else {
    peer_->conduct.note_failed();
  }
}

}  // namespace cobble
