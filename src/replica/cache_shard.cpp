#include "replica/cache_shard.hpp"

#include <cobble/limits.hpp>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace cobble {
namespace {

using Place = CacheEntry::Place;

constexpr std::size_t first_buckets = 64;
constexpr std::uint8_t most_hits = 3;
/// A backlog of reads can pin nearly every entry, and then a search for room is in vain.
constexpr std::size_t most_pinned_met = 32;

/// About one for each entry of a shard full of the smallest values: 3 to 6% of its memory.
std::size_t most_buckets(std::span<char> region) {
  return std::max(first_buckets, std::bit_floor(region.size() / 160));
}

std::uint16_t fingerprint(std::uint64_t hash) {
  return static_cast<std::uint16_t>(hash >> 40) | 1U;
}

}  // namespace

CacheShard::CacheShard(std::span<char> zeroed_region, HeapBudget& heap)
    : buckets_(reinterpret_cast<CacheLink*>(zeroed_region.data()), most_buckets(zeroed_region)),
      ghosts_(reinterpret_cast<std::uint16_t*>(zeroed_region.data() + buckets_.size_bytes()),
              buckets_.size()),
      bucket_mask_(first_buckets - 1),
      heap_(heap),
      arena_(zeroed_region.subspan(buckets_.size_bytes() + ghosts_.size_bytes())) {}

CacheLink& CacheShard::link_to(const CacheKey& key) {
  CacheLink* link = &buckets_[bucket_of(key.hash)];
  for (CacheEntry* entry = link->get(); entry != nullptr; entry = link->get()) {
    if (entry->hash == key.hash && entry->version == key.version && entry->key() == key.key) {
      break;
    }
    link = &entry->next_in_bucket;
  }
  return *link;
}

CacheEntry* CacheShard::find(const CacheKey& key, std::uint32_t& stamp) {
  const std::lock_guard lock(mutex_);
  CacheEntry* const entry = link_to(key).get();
  if (entry == nullptr) {
    ++statistics_.misses;
    stamp = stamp_of(key.hash);
    return nullptr;
  }
  __builtin_prefetch(entry->value().data());  // The caller is about to read it.
  ++statistics_.hits;
  entry->hits = std::min<std::uint8_t>(entry->hits + 1, most_hits);
  entry->references.fetch_add(1, std::memory_order_relaxed);
  return entry;
}

CacheEntry* CacheShard::allocate(const CacheKey& key, std::size_t bytes, bool cacheable) {
  void* block = cacheable && bytes <= arena_.capacity() / 8 ? make_room(bytes) : nullptr;
  const Place place = block != nullptr ? Place::arena : Place::heap;
  if (block == nullptr) {
    const bool allowed = heap_.used.fetch_add(bytes) + bytes <= heap_.limit;
    block = allowed ? ::operator new(bytes, std::nothrow) : nullptr;
    if (block == nullptr) {
      heap_.used -= bytes;
      return nullptr;
    }
  }
  auto* const entry = new (block) CacheEntry;
  entry->shard = this;
  entry->hash = key.hash;
  entry->version = key.version;
  entry->block_bytes = static_cast<std::uint32_t>(bytes);
  entry->key_size = static_cast<std::uint16_t>(key.key.size());
  entry->place = place;
  key.key.copy(static_cast<char*>(block) + sizeof(CacheEntry), key.key.size());
  return entry;
}

void* CacheShard::make_room(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  void* block = arena_.allocate(bytes);
  // Freed blocks need not be neighbours, and pinned ones cannot go, so the effort has a bound.
  std::size_t steps_left = std::min<std::size_t>(4096, (most_hits + 2) * statistics_.entries);
  std::size_t pinned_met = 0;
  for (std::size_t freed = 0;
       block == nullptr && steps_left > 0 && statistics_.entries > 0 &&
       pinned_met < most_pinned_met && freed < (8 * bytes) + (256 * kibibyte);
       --steps_left) {
    if (const std::size_t evicted = evict_or_requeue(pinned_met); evicted > 0) {
      freed += evicted;
      block = arena_.allocate(bytes);
    }
  }
  return block;
}

std::size_t CacheShard::evict_or_requeue(std::size_t& pinned_met) {
  const bool on_probation = main_.empty() || probation_bytes_ > arena_.capacity() / 10;
  CacheEntry& oldest = on_probation ? probation_.front() : main_.front();
  const bool pinned = oldest.references.load(std::memory_order_acquire) > 1;
  pinned_met += pinned ? 1 : 0;
  if (oldest.hits > 0 || pinned) {
    const Place place = oldest.hits > 0 ? Place::main : oldest.place;
    oldest.hits = on_probation || oldest.hits == 0 ? 0 : oldest.hits - 1;
    dequeue(oldest);
    enqueue(oldest, place);
    return 0;
  }
  if (on_probation) {
    ghost_of(oldest.hash) = fingerprint(oldest.hash);
  }
  const std::size_t bytes = oldest.block_bytes;
  ++statistics_.evictions;
  remove(oldest);
  return bytes;
}

void CacheShard::enqueue(CacheEntry& entry, Place place) {
  entry.place = place;
  (place == Place::main ? main_ : probation_).push_back(entry);
  probation_bytes_ += place == Place::probation ? entry.block_bytes : 0;
}

void CacheShard::dequeue(CacheEntry& entry) {
  Queue& queue = entry.place == Place::main ? main_ : probation_;
  queue.erase(queue.iterator_to(entry));
  probation_bytes_ -= entry.place == Place::probation ? entry.block_bytes : 0;
  entry.place = Place::arena;
}

void CacheShard::remove(CacheEntry& entry) {
  link_to({entry.hash, entry.version, entry.key()}).set(entry.next_in_bucket.get());
  dequeue(entry);
  --statistics_.entries;
  statistics_.bytes -= entry.block_bytes;
  if (entry.references.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    arena_.free(&entry);
  }
}

void CacheShard::publish(CacheEntry& entry, std::uint32_t stamp) {
  if (entry.place == Place::heap) {
    return;
  }
  const std::lock_guard lock(mutex_);
  CacheLink& link = link_to({entry.hash, entry.version, entry.key()});
  if (link.get() != nullptr || stamp != stamp_of(entry.hash)) {
    return;
  }
  link.set(&entry);
  entry.references.fetch_add(1, std::memory_order_relaxed);
  const bool evicted_lately = ghost_of(entry.hash) == fingerprint(entry.hash);
  enqueue(entry, evicted_lately ? Place::main : Place::probation);
  statistics_.bytes += entry.block_bytes;
  ghost_mask_ |= std::bit_ceil(++statistics_.entries) - 1;
  // Sparse, because only the first entry of a bucket is prefetched.
  if (statistics_.entries > bucket_mask_ / 8 && bucket_mask_ + 1 < buckets_.size()) {
    double_buckets();
  }
}

void CacheShard::double_buckets() {
  const std::size_t count = bucket_mask_ + 1;
  bucket_mask_ = (2 * count) - 1;
  for (std::size_t bucket = 0; bucket < count; ++bucket) {
    CacheEntry* entry = buckets_[bucket].get();
    buckets_[bucket].set(nullptr);
    while (entry != nullptr) {
      CacheEntry* const next = entry->next_in_bucket.get();
      CacheLink& head = buckets_[bucket_of(entry->hash)];
      entry->next_in_bucket.set(head.get());
      head.set(std::exchange(entry, next));
    }
  }
}

void CacheShard::free(CacheEntry& entry) {
  if (entry.place == Place::heap) {
    heap_.used -= entry.block_bytes;
    ::operator delete(&entry);
    return;
  }
  const std::lock_guard lock(mutex_);
  arena_.free(&entry);
}

void CacheShard::invalidate(const CacheKey& key) {
  const std::lock_guard lock(mutex_);
  ++stamp_of(key.hash);
  if (CacheEntry* const entry = link_to(key).get()) {
    remove(*entry);
  }
}

void CacheShard::invalidate_version(std::uint64_t version,
                                    const std::function<bool(std::string_view)>& chosen) {
  constexpr std::size_t buckets_at_a_time = 1024;  // Readers get the lock in between.
  std::unique_lock lock(mutex_);
  for (std::uint32_t& stamp : stamps_) {
    ++stamp;
  }
  // Doubling moves entries only to higher buckets, so none escapes.
  for (std::size_t bucket = 0; bucket <= bucket_mask_ && statistics_.entries > 0; ++bucket) {
    for (CacheEntry* next = buckets_[bucket].get(); next != nullptr;) {
      CacheEntry& entry = *std::exchange(next, next->next_in_bucket.get());
      if (entry.version == version && chosen(entry.key())) {
        remove(entry);
      }
    }
    if (bucket % buckets_at_a_time == 0) {
      lock.unlock();
      lock.lock();
    }
  }
}

void CacheShard::add_statistics_to(CacheStatistics& total) {
  const std::lock_guard lock(mutex_);
  total.hits += statistics_.hits;
  total.misses += statistics_.misses;
  total.evictions += statistics_.evictions;
  total.entries += statistics_.entries;
  total.bytes += statistics_.bytes;
}

}  // namespace cobble
