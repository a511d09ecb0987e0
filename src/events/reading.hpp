// Reads of one ID: its directory says which buckets have events, and those are merged.
#pragma once

#include "events/asker.hpp"

namespace cobble::events {

/// Told of a bucket of which one reader has had too much, and of the split that it was read with.
using Detect = std::function<void(const Bucket& bucket, const SplitRoute* route)>;

struct Reading {
  Asker& asker;
  const Routes& routes;
  const EventRange& range;
  std::int64_t now;
  Detect detect;
  bool uses_splits = true;
  // What happened:
  bool met_split = false;
  std::uint64_t fallbacks = 0;
};

inline constexpr std::size_t most_parallel_reads = 32;

/// The position just before the events that a range begins with.
Position start_of(const EventRange& range);
std::int64_t until_of(const Reading& reading);
std::chrono::steady_clock::time_point deadline_of(const EventRange& range);

Result<EventPage> read_page(Reading& reading, const Paging& paging);
Result<EventAggregate> aggregate(Reading& reading, std::string_view distinct);

/// Every event that has not expired, bucket by bucket, as its ID and the JSON of its other fields.
Result<void> scan_table(Asker& asker, std::int64_t now, const Table::Visitor& visit);

}  // namespace cobble::events
