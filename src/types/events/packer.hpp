// Turns events into the records of their buckets.
#pragma once

#include "types/events/layout.hpp"

#include <map>

namespace cobble::events {

struct SliceSettings {
  std::uint32_t bucket_s = 0;
  std::uint32_t event_buckets = 0;

  bool operator==(const SliceSettings&) const = default;
};

/// What the catalog says about where events go.
struct Arrangement {
  std::map<std::int64_t, SliceSettings> slices{};
  /// Of the buckets that have been sealed, by row name. Any other is at generation 0.
  std::map<std::string, std::uint32_t> generations{};
};

class Packer {
 public:
  using Emit = std::function<Result<void>(std::uint32_t partition, std::string_view key,
                                          std::string_view value)>;

  /// Keeps references to both. The arrangement must have the slice of every event.
  Packer(const TableOptions& table, const Arrangement& arrangement, Emit emit)
      : table_(table), arrangement_(arrangement), emit_(std::move(emit)) {}

  /// An ID's events must come together, newest first. One that is out of the order of reading
  /// begins a new run. Of equal neighbours the first is kept.
  Result<void> add(std::string_view id, const StoredEvent& event);
  Result<void> finish();

  /// If set, it gets the row name of each bucket.
  std::vector<std::string>* touched = nullptr;

 private:
  struct Open {
    DirectoryKey entry;
    RunCutter cutter;
  };

  Open& open(std::uint8_t event_bucket);

  const TableOptions& table_;
  const Arrangement& arrangement_;
  Emit emit_;
  // The time bucket that is being filled.
  Bucket bucket_;
  SliceSettings settings_;
  std::map<std::uint8_t, Open> open_;
  Position last_;
};

}  // namespace cobble::events
