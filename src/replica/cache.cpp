#include "replica/cache.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"
#include "base/threads.hpp"

#include <algorithm>
#include <bit>

namespace cobble {
namespace {

constexpr std::size_t page_bytes = 4096;

/// Enough to keep cores from waiting for each other, but each large enough for large values.
std::size_t shard_count(std::size_t bytes) {
  const std::size_t most = std::min<std::size_t>(4 * available_cores(), 256);
  return std::bit_floor(std::clamp<std::size_t>(bytes / (64 * mebibyte), 1, most));
}

}  // namespace

Result<std::shared_ptr<Cache>> Cache::create(std::uint64_t bytes, std::uint64_t heap_limit) {
  COBBLE_ASSIGN(Mapping memory, Mapping::create(std::max(bytes, page_bytes)));
  return std::make_shared<Cache>(std::move(memory), heap_limit);
}

Cache::Cache(Mapping memory, std::uint64_t heap_limit)
    : memory_(std::move(memory)), heap_{.limit = heap_limit}, seed_(random_id()) {
  const std::span<char> all = memory_.bytes();
  const std::size_t count = shard_count(all.size());
  const std::size_t bytes = all.size() / count / page_bytes * page_bytes;
  for (std::size_t shard = 0; shard < count; ++shard) {
    shards_.push_back(std::make_unique<CacheShard>(all.subspan(shard * bytes, bytes), heap_));
  }
}

CacheKey Cache::key_of(VersionId version, std::string_view key) const {
  const auto number = static_cast<std::uint64_t>(version);
  return {.hash = seeded_hash(key, seed_ ^ number), .version = number, .key = key};
}

std::vector<Cache::Miss> Cache::find(VersionId version, std::span<const std::string_view> keys,
                                     std::span<Pin> pins) {
  // A lookup waits for memory twice. Taking each step for many keys lets those waits overlap.
  constexpr std::size_t group_size = 24;
  std::array<CacheKey, group_size> room;
  std::vector<Miss> misses;
  for (std::size_t first = 0; first < keys.size(); first += group_size) {
    const std::span<CacheKey> group(room.data(), std::min(group_size, keys.size() - first));
    for (std::size_t at = 0; at < group.size(); ++at) {
      group[at] = key_of(version, keys[first + at]);
      shard_of(group[at].hash).prefetch_bucket(group[at].hash);
    }
    for (const CacheKey& key : group) {
      shard_of(key.hash).prefetch_entry(key.hash);
    }
    for (std::size_t at = 0; at < group.size(); ++at) {
      Miss miss{.index = static_cast<std::uint32_t>(first + at), .hash = group[at].hash};
      pins[miss.index] = Pin(shard_of(miss.hash).find(group[at], miss.stamp));
      if (!pins[miss.index]) {
        misses.reserve(keys.size());
        misses.push_back(miss);
      }
    }
  }
  return misses;
}

Result<Cache::Reservation> Cache::reserve(VersionId version, std::string_view key, const Miss& miss,
                                          Shape shape) {
  std::size_t room = shape.bytes + shape.alignment - 1;
  const std::size_t before = sizeof(CacheEntry) + key.size();
  const CacheKey cache_key{miss.hash, static_cast<std::uint64_t>(version), key};
  CacheEntry* const entry = shard_of(miss.hash).allocate(cache_key, before + room, shape.cacheable);
  if (entry == nullptr) {
    return fail(ErrorCode::overloaded,
                "values that are still in use fill the cache and {} MiB beyond it; release earlier "
                "results, or retry later",
                heap_.limit / mebibyte);
  }
  void* buffer = reinterpret_cast<char*>(entry) + before;
  std::align(shape.alignment, shape.bytes, buffer, room);
  return Reservation{Pin(entry), {static_cast<char*>(buffer), shape.bytes}};
}

void Cache::fill(const Pin& pin, const Miss& miss, std::optional<std::string_view> value) {
  if (value) {
    pin->found = true;
    pin->value_offset = static_cast<std::uint32_t>(value->data() - pin->start());
    pin->value_size = static_cast<std::uint32_t>(value->size());
  }
  pin->shard->publish(*pin, miss.stamp);
}

void Cache::invalidate(VersionId version, std::string_view key) {
  const CacheKey cache_key = key_of(version, key);
  shard_of(cache_key.hash).invalidate(cache_key);
}

void Cache::invalidate_partition(PartitionId partition, std::uint32_t partitions) {
  for (const auto& shard : shards_) {
    shard->invalidate_version(
        static_cast<std::uint64_t>(partition.version),
        [&](std::string_view key) { return partition_of(key, partitions) == partition.number; });
  }
}

CacheStatistics Cache::statistics() {
  CacheStatistics total;
  for (const auto& shard : shards_) {
    shard->add_statistics_to(total);
  }
  return total;
}

}  // namespace cobble
