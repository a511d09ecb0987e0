// What a router has learned of latencies, and what that allows it. None of this does any I/O.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

namespace cobble {

using Instant = std::chrono::steady_clock::time_point;
using Latency = std::chrono::microseconds;

/// The extra requests that successes have paid for. It starts empty. Thread-safe.
class HedgeBudget {
 public:
  /// In any second, and so over any longer time, at most `ratio` of the successes are spent, plus
  /// three that a quiet router may have saved.
  explicit HedgeBudget(double ratio) : ratio_(ratio) {}

  void note_success(Instant now);
  bool spend(std::size_t requests);
  /// Only what no hedge is likely to need.
  bool spend_surplus();

 private:
  const double ratio_;
  std::mutex mutex_;  // Guards all below.
  double tokens_ = 0;
  double capacity_ = 3;
  Instant second_began_{};
  std::uint64_t successes_this_second_ = 0;
};

/// How long to wait before a hedge: well past what most recent requests of that size took.
/// Thread-safe.
class HedgeDelays {
 public:
  /// `keys` is 0 for a range.
  void note(std::size_t keys, Latency latency);
  Latency delay(std::size_t keys);

 private:
  struct Window {
    std::array<Latency, 256> samples{};
    std::uint64_t count = 0;
    Latency delay = std::chrono::milliseconds(50);
  };

  Window& window(std::size_t keys);

  std::mutex mutex_;  // Guards the windows.
  std::array<Window, 9> windows_;
};

/// How one node has been doing. Thread-safe.
class Conduct {
 public:
  struct Standing {
    unsigned in_flight = 0;
    /// How long it has owed an answer without giving any.
    Latency silence{};
    /// The median of its last few replies that did not overlap, so that one stall means nothing.
    std::optional<Latency> typical{};
    bool failing = false;
  };

  void note_sent(Instant now);
  void note_heard(Instant now);
  /// Each `note_sent` has one of these. A reply that is an error has no latency.
  void note_answered(Instant now, std::optional<Latency> latency);
  void note_failed();
  Standing standing(Instant now);

  /// For a node that is being avoided, while nothing is in flight. True after pauses that double up
  /// to half a second, and that begin anew with a reply that suggests that it has recovered.
  bool take_probe(Instant now);
  /// Whether it has had no request for so long that `typical` says little.
  bool is_unknown(Instant now);

 private:
  std::mutex mutex_;  // Guards all below.
  unsigned in_flight_ = 0;
  Instant silent_since_{};
  Instant sent_at_{};
  Instant sampled_at_{};
  unsigned probes_ = 0;
  std::array<Latency, 5> recent_{};
  std::uint64_t replies_ = 0;
  std::optional<Latency> typical_;
  bool failing_ = false;
};

}  // namespace cobble
