// Makes bulk work yield to reads, and stop when the store closes.
//
// While reads are arriving, all bulk work together gets a fixed share of one thread's time, in
// short turns. A read then waits for at most one turn, whether for the core or for the disk.
#pragma once

#include <cobble/result.hpp>

#include "base/counter.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace cobble {

/// Thread-safe.
class Pacer {
 public:
  explicit Pacer(const Counter& reads) : reads_(reads) {}

  /// Whether there has been a read in the last moments.
  bool yielding();
  /// Ends the calling thread's turn, which should take well under a millisecond, and waits for
  /// its next. Fails with `cancelled` once the store is closing.
  Result<void> pause();

  void cancel_all() { cancelled_ = true; }

 private:
  using Steady = std::chrono::steady_clock;

  const Counter& reads_;
  std::atomic<bool> cancelled_ = false;

  std::mutex mutex_;  // Guards all below.
  std::uint64_t reads_seen_ = 0;
  Steady::time_point looked_{};
  Steady::time_point yield_until_{};
  Steady::time_point next_turn_{};
};

}  // namespace cobble
