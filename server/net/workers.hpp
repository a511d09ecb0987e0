// Threads for whatever blocks. Each kind of work has a lane of its own, so none can starve another.
#pragma once

#include <cobble/result.hpp>

#include "net/event_loop.hpp"

#include <atomic>
#include <cstdint>
#include <deque>
#include <string_view>

namespace cobble::server {

enum class Lane : std::uint8_t { report, write, upload, maintenance, import, node, read };

/// Thread-safe. Destruction first runs what is queued.
class Workers {
 public:
  Workers();

  /// Fails with `overloaded` if the lane is full.
  Result<void> submit(Lane lane, Task task);
  /// For clearing up after work that the lane has accepted, which must not be refused.
  void follow_up(Lane lane, Task task);

 private:
  struct Queue {
    Queue(std::string_view work, unsigned threads, unsigned most)
        : name(work), limit(most), pool(threads) {}

    std::string_view name;
    unsigned limit;
    std::atomic<unsigned> accepted = 0;
    ThreadPool pool;
  };

  std::deque<Queue> queues_;
};

}  // namespace cobble::server
