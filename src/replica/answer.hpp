// The first step of every read: what the cache can say.
#pragma once

#include <cobble/query.hpp>
#include <cobble/values.hpp>

#include "replica/cache.hpp"
#include "replica/local_version.hpp"

#include <memory>
#include <vector>

namespace cobble {

/// The results of a read so far. A key that is not settled counts as unavailable.
class Answer {
 public:
  /// Settles the keys that are cached, and returns the others.
  std::vector<Cache::Miss> begin(const std::shared_ptr<Cache>& cache, VersionId version,
                                 std::span<const std::string_view> keys);

  /// `pin` holds a filled entry.
  void settle(std::size_t index, Pin pin);

  /// The bytes of the values found in the cache.
  [[nodiscard]] std::uint64_t cached_bytes() const { return cached_bytes_; }

  /// Evaluates the operation, if there is one.
  Result<Values> finish(const LocalVersion& local, std::string_view operation,
                        std::vector<std::string> keys = {}) &&;

 private:
  struct Pins {
    std::shared_ptr<Cache> cache;  // First, so that it outlives the pins.
    std::vector<Pin> pins;
  };

  std::shared_ptr<Pins> held_;
  std::vector<Values::Slot> slots_;
  std::uint64_t cached_bytes_ = 0;
};

Result<void> check_read_size(std::uint64_t bytes, std::uint64_t limit);

}  // namespace cobble
