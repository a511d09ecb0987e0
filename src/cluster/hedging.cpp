#include "cluster/hedging.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace cobble {
namespace {

using namespace std::chrono_literals;

/// The rest of the ratio is what may be saved up and spent in a burst.
constexpr double steady_share = 0.8;
constexpr double least_capacity = 3;

template <std::size_t size>
Latency percentile(std::array<Latency, size> samples, std::uint64_t count, std::size_t percent) {
  const std::span held = std::span(samples).first(std::min<std::uint64_t>(count, size));
  const auto chosen = held.begin() + static_cast<std::ptrdiff_t>((held.size() - 1) * percent / 100);
  std::ranges::nth_element(held, chosen);
  return *chosen;
}

}  // namespace

void HedgeBudget::note_success(Instant now) {
  const std::lock_guard lock(mutex_);
  if (const std::chrono::duration<double> time = now - second_began_; time >= 1s) {
    const double rate =
        static_cast<double>(std::exchange(successes_this_second_, 0)) / time.count();
    capacity_ = std::max(least_capacity, rate * ratio_ * (1 - steady_share));
    second_began_ = now;
  }
  ++successes_this_second_;
  tokens_ = std::min(tokens_ + (ratio_ * steady_share), capacity_);
}

bool HedgeBudget::spend(std::size_t requests) {
  const std::lock_guard lock(mutex_);
  const bool enough = tokens_ >= static_cast<double>(requests);
  tokens_ -= enough ? static_cast<double>(requests) : 0;
  return enough;
}

bool HedgeBudget::spend_surplus() {
  const std::lock_guard lock(mutex_);
  const bool full = tokens_ >= capacity_;
  tokens_ -= full ? 1 : 0;
  return full;
}

HedgeDelays::Window& HedgeDelays::window(std::size_t keys) {
  // Each takes requests of up to four times as many keys as the one before.
  return windows_[std::min<std::size_t>((std::bit_width(keys) + 1) / 2, windows_.size() - 1)];
}

void HedgeDelays::note(std::size_t keys, Latency latency) {
  constexpr std::uint64_t samples_between_updates = 8;
  const std::lock_guard lock(mutex_);
  Window& recent = window(keys);
  recent.samples[recent.count++ % recent.samples.size()] = latency;
  if (recent.count % samples_between_updates == 0) {
    // A higher percentile would take a few stalls in a hundred for normal.
    recent.delay = std::max<Latency>(percentile(recent.samples, recent.count, 95) * 3 / 2, 500us);
  }
}

Latency HedgeDelays::delay(std::size_t keys) {
  const std::lock_guard lock(mutex_);
  return window(keys).delay;
}

void Conduct::note_sent(Instant now) {
  const std::lock_guard lock(mutex_);
  silent_since_ = in_flight_++ == 0 ? now : silent_since_;
  sent_at_ = now;
}

void Conduct::note_heard(Instant now) {
  const std::lock_guard lock(mutex_);
  silent_since_ = std::max(silent_since_, now);
}

void Conduct::note_answered(Instant now, std::optional<Latency> latency) {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  silent_since_ = now;
  failing_ = false;
  if (latency && now - *latency >= sampled_at_) {
    sampled_at_ = now;
    recent_[replies_++ % recent_.size()] = *latency;
    // The first alone may have waited for a connection, or for a cold cache.
    typical_ = replies_ > 1 ? std::optional(percentile(recent_, replies_, 50)) : std::nullopt;
    probes_ = 2 * *latency < typical_ ? 0 : probes_;
  }
}

void Conduct::note_failed() {
  const std::lock_guard lock(mutex_);
  --in_flight_;
  failing_ = true;
}

Conduct::Standing Conduct::standing(Instant now) {
  const std::lock_guard lock(mutex_);
  return {.in_flight = in_flight_,
          .silence = in_flight_ > 0 ? std::chrono::floor<Latency>(now - silent_since_) : 0us,
          .typical = typical_,
          .failing = failing_};
}

bool Conduct::take_probe(Instant now) {
  const std::lock_guard lock(mutex_);
  const bool due = in_flight_ == 0 && now - sent_at_ >= 16ms * (1U << probes_);
  probes_ = std::min(probes_ + (due ? 1 : 0), 5U);
  sent_at_ = due ? now : sent_at_;
  return due;
}

bool Conduct::is_unknown(Instant now) {
  const std::lock_guard lock(mutex_);
  return in_flight_ == 0 && now - sent_at_ >= (replies_ < 3 ? 100ms : 5s);
}

}  // namespace cobble
