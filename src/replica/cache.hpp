// Verified values, and keys known to be missing, under one byte budget.
//
// A miss takes a stamp before the index is read, and its value is cached only if the stamp still
// holds. Whoever changes the index invalidates afterwards. So a slow read cannot cache a stale
// value.
#pragma once

#include "base/mapping.hpp"
#include "catalog/rows.hpp"
#include "replica/cache_shard.hpp"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cobble {

/// Keeps an entry's memory from being reused. The cache must outlive it.
class Pin {
 public:
  Pin() = default;
  explicit Pin(CacheEntry* entry) : entry_(entry) {}
  Pin(Pin&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Pin& operator=(Pin&& other) noexcept {
    Pin taken(std::move(other));
    std::swap(entry_, taken.entry_);
    return *this;
  }
  ~Pin() {
    if (entry_ != nullptr && entry_->references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      entry_->shard->free(*entry_);
    }
  }

  explicit operator bool() const { return entry_ != nullptr; }
  CacheEntry& operator*() const { return *entry_; }
  CacheEntry* operator->() const { return entry_; }

 private:
  CacheEntry* entry_ = nullptr;
};

/// Thread-safe.
class Cache {
 public:
  /// `heap_limit` bounds the values that are in use but do not fit the cache.
  static Result<std::shared_ptr<Cache>> create(std::uint64_t bytes, std::uint64_t heap_limit);
  Cache(Mapping memory, std::uint64_t heap_limit);

  struct Miss {
    std::uint32_t index = 0;  ///< Of its key.
    std::uint32_t stamp = 0;
    std::uint64_t hash = 0;
  };
  /// Sets `pins[i]` where `keys[i]` is cached, and returns the rest.
  std::vector<Miss> find(VersionId version, std::span<const std::string_view> keys,
                         std::span<Pin> pins);

  /// Room for a value, which a disk read can fill directly.
  struct Reservation {
    Pin pin;
    std::span<char> buffer;
  };
  struct Shape {
    std::size_t bytes = 0;
    std::size_t alignment = 1;
    bool cacheable = true;
  };
  Result<Reservation> reserve(VersionId version, std::string_view key, const Miss& miss,
                              Shape shape);
  /// Gives a reserved entry its value, a part of its buffer, and caches it if that is still right.
  static void fill(const Pin& pin, const Miss& miss, std::optional<std::string_view> value);

  void invalidate(VersionId version, std::string_view key);
  void invalidate_version(VersionId version) { invalidate_partition({version, 0}, 1); }
  void invalidate_partition(PartitionId partition, std::uint32_t partitions);

  CacheStatistics statistics();

 private:
  [[nodiscard]] CacheKey key_of(VersionId version, std::string_view key) const;
  CacheShard& shard_of(std::uint64_t hash) { return *shards_[(hash >> 56) & (shards_.size() - 1)]; }

  Mapping memory_;
  HeapBudget heap_;
  std::uint64_t seed_;  // Random, so that nobody can choose keys that collide.
  std::vector<std::unique_ptr<CacheShard>> shards_;
};

}  // namespace cobble
