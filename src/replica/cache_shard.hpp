// One independently locked part of the cache: a hash table, and S3-FIFO eviction over an arena.
//
// A new entry goes on probation, in a tenth of the memory, and reaches the main queue only if it
// is read again there, or comes back soon after eviction. So a scan cannot displace what is hot.
#pragma once

#include "replica/arena.hpp"

#include <boost/intrusive/list.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string_view>

namespace cobble {

class CacheShard;

struct CacheKey {
  std::uint64_t hash = 0;
  std::uint64_t version = 0;
  std::string_view key;
};

struct CacheEntry;

/// Changed only under the shard's lock. A prefetch may read it without, since it follows nothing.
class CacheLink {
 public:
  [[nodiscard]] CacheEntry* get() const { return entry_.load(std::memory_order_relaxed); }
  void set(CacheEntry* entry) { entry_.store(entry, std::memory_order_relaxed); }

 private:
  std::atomic<CacheEntry*> entry_ = nullptr;
};

/// The start of a block; the key and then the value follow it.
struct CacheEntry
    : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  enum class Place : std::uint8_t { heap, arena, probation, main };

  [[nodiscard]] const char* start() const { return reinterpret_cast<const char*>(this); }
  [[nodiscard]] std::string_view key() const { return {start() + sizeof(CacheEntry), key_size}; }
  [[nodiscard]] std::string_view value() const { return {start() + value_offset, value_size}; }

  CacheShard* shard = nullptr;
  CacheLink next_in_bucket;
  std::uint64_t hash = 0;
  std::uint64_t version = 0;
  std::atomic<std::uint32_t> references = 1;  ///< One for each pin, and one while it is cached.
  std::uint32_t block_bytes = 0;
  std::uint32_t value_offset = 0;
  std::uint32_t value_size = 0;
  std::uint16_t key_size = 0;
  bool found = false;  ///< Otherwise it records that the key is missing.
  // Guarded by the shard's mutex:
  std::uint8_t hits = 0;
  Place place = Place::heap;
};

struct CacheStatistics {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

/// The memory for values that are in use but have no place in an arena.
struct HeapBudget {
  std::uint64_t limit = 0;
  std::atomic<std::uint64_t> used = 0;
};

/// Thread-safe.
class alignas(64) CacheShard {
 public:
  CacheShard(std::span<char> zeroed_region, HeapBudget& heap);

  /// Two steps of fetching what `find` will touch.
  void prefetch_bucket(std::uint64_t hash) const { __builtin_prefetch(&buckets_[bucket_of(hash)]); }
  void prefetch_entry(std::uint64_t hash) const {
    if (const auto* const start = reinterpret_cast<const char*>(buckets_[bucket_of(hash)].get())) {
      for (const std::size_t offset : {0, 64, 128}) {  // The entry, and a key of the usual size.
        __builtin_prefetch(start + offset);
      }
    }
  }

  /// The entry with a reference added, or null and the `stamp` that `publish` needs.
  CacheEntry* find(const CacheKey& key, std::uint32_t& stamp);

  /// An entry with one reference, in a block of `bytes`, evicting if need be. With `cacheable`
  /// off, or if there is no room, it comes from the heap. Null if the heap's budget is spent.
  CacheEntry* allocate(const CacheKey& key, std::size_t bytes, bool cacheable);
  /// Caches a filled entry, unless its key may have been invalidated since the stamp.
  void publish(CacheEntry& entry, std::uint32_t stamp);
  /// For an entry whose last reference is gone.
  void free(CacheEntry& entry);

  void invalidate(const CacheKey& key);
  /// Removes the entries of this version whose keys `chosen` picks.
  void invalidate_version(std::uint64_t version,
                          const std::function<bool(std::string_view)>& chosen);

  void add_statistics_to(CacheStatistics& total);

 private:
  using Queue = boost::intrusive::list<CacheEntry>;

  [[nodiscard]] std::size_t bucket_of(std::uint64_t hash) const {
    return hash & bucket_mask_.load(std::memory_order_relaxed);
  }
  std::uint32_t& stamp_of(std::uint64_t hash) { return stamps_[(hash >> 32) % stamps_.size()]; }
  std::uint16_t& ghost_of(std::uint64_t hash) { return ghosts_[bucket_of(hash) & ghost_mask_]; }
  CacheLink& link_to(const CacheKey& key);
  void* make_room(std::size_t bytes);
  std::size_t evict_or_requeue(std::size_t& pinned_met);
  void enqueue(CacheEntry& entry, CacheEntry::Place place);
  void dequeue(CacheEntry& entry);
  void remove(CacheEntry& entry);
  void double_buckets();

  // The table doubles in place, within these.
  std::span<CacheLink> buckets_;
  std::span<std::uint16_t> ghosts_;  // Fingerprints of keys evicted from probation.
  std::atomic<std::size_t> bucket_mask_;
  HeapBudget& heap_;

  std::mutex mutex_;  // Guards the table and all below.
  CacheStatistics statistics_;
  Arena arena_;
  Queue probation_;
  Queue main_;
  std::size_t probation_bytes_ = 0;
  std::size_t ghost_mask_ = 0;  // It remembers about as many keys as the shard has held.
  std::array<std::uint32_t, 256> stamps_{};
};

}  // namespace cobble
