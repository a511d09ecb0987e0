// Admits reads to the disk in order of arrival, and only enough of them to keep it busy.
#pragma once

#include "base/threads.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace cobble {

/// A read reserves its buffers only once it has its turn. Otherwise a backlog would push values out
/// of the cache, to make room for bytes that the disk cannot yet deliver. Thread-safe.
class Turns {
 public:
  /// Those who had to wait are resumed in `pool`.
  Turns(std::ptrdiff_t places, ThreadPool& pool)
      : most_for_one_(places / 2), free_(places), pool_(pool) {}

  bool try_take(std::size_t places);
  /// The caller holds the places when `resume` runs.
  void await(std::size_t places, Task resume);
  void give_back(std::size_t places);

 private:
  struct Waiter {
    std::size_t places;
    Task resume;
  };

  /// One very large read leaves places for others.
  [[nodiscard]] std::ptrdiff_t charge(std::size_t places) const {
    return std::min(static_cast<std::ptrdiff_t>(places), most_for_one_);
  }
  void admit_waiters();

  std::ptrdiff_t most_for_one_;
  std::mutex mutex_;     // Guards the next two.
  std::ptrdiff_t free_;  // The last to enter may overdraw it.
  std::deque<Waiter> waiters_;
  ThreadPool& pool_;
};

}  // namespace cobble
