// The cache's memory: one mapping in huge pages, so that its size is a true bound whatever
// allocator the host program uses, and so that lookups and the kernel's copies seldom miss the TLB.
#pragma once

#include <cstddef>
#include <span>

namespace cobble {

/// Best-fit allocation within a region, which it first touches when it is first used.
/// Not thread-safe.
class Arena {
 public:
  explicit Arena(std::span<char> region) : region_(region) {}

  [[nodiscard]] std::size_t capacity() const { return region_.size(); }
  /// Aligned to 16 bytes. Null if no free block is large enough.
  void* allocate(std::size_t bytes);
  void free(void* block);

 private:
  struct Algorithm;

  std::span<char> region_;
  Algorithm* algorithm_ = nullptr;  // It lives at the start of the region.
};

}  // namespace cobble
