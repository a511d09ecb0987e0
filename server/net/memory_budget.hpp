// One bound on the memory that all connections hold.
//
// Past half of it, holders that have stalled are evicted, longest first, and large newcomers are
// refused. The other half stays open to small ones, so one huge request cannot stop the ordinary
// ones. Whoever is alone always fits.
#pragma once

#include <cobble/result.hpp>

#include "net/event_loop.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

namespace cobble::server {

class MemoryBudget {
 public:
  /// One connection's share, for use on its thread.
  class Hold {
   public:
    /// `on_evicted` is called on any thread, under the budget's lock.
    Hold(MemoryBudget& budget, Task on_evicted)
        : budget_(budget), on_evicted_(std::move(on_evicted)) {}
    ~Hold() { release(); }

    /// For memory that can still be refused; fails with `overloaded`.
    Result<void> ask(std::uint64_t bytes);
    /// For memory that is in use already. If there is no room, it evicts others however briefly
    /// they have stalled.
    void claim(std::uint64_t bytes);
    void release();

    void stalled_since(Instant when) { stalled_since_.store(when, std::memory_order_relaxed); }
    /// The wait is the server's doing, not the client's.
    void not_stalled() { stalled_since(Instant::max()); }
    /// Its memory is no longer counted, and must be freed.
    [[nodiscard]] bool evicted() const { return evicted_; }

   private:
    friend class MemoryBudget;

    MemoryBudget& budget_;
    Task on_evicted_;
    bool in_use_ = false;
    std::uint64_t bytes_ = 0;  // Guarded by the budget's mutex.
    std::atomic<Instant> stalled_since_ = Instant::max();
    std::atomic<bool> evicted_ = false;
  };

  MemoryBudget(std::string_view contents, std::uint64_t capacity_bytes)
      : contents_(contents), capacity_bytes_(capacity_bytes) {}

  [[nodiscard]] bool is_large(std::uint64_t bytes) const { return bytes > capacity_bytes_ / 128; }
  [[nodiscard]] std::uint64_t used_bytes() const { return used_bytes_; }
  [[nodiscard]] std::uint64_t evictions() const { return evictions_; }
  [[nodiscard]] Error exhausted() const;

 private:
  bool make_room(const Hold& hold, std::uint64_t bytes, std::uint64_t limit, Instant stalled_by);
  void set(Hold& hold, std::uint64_t bytes);

  std::string_view contents_;
  std::uint64_t capacity_bytes_;
  std::mutex mutex_;  // Guards `holds_`, and changes of all below.
  std::vector<Hold*> holds_;
  std::atomic<std::uint64_t> used_bytes_ = 0;
  std::atomic<std::uint64_t> evictions_ = 0;
};

}  // namespace cobble::server
