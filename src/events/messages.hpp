// The JSON that both sides of the events routes share.
#pragma once

#include "events/service.hpp"
#include "wire/messages.hpp"

namespace cobble::protocol {

/// The request of an action that has at most these.
struct EventWords {
  std::string table{default_table};
  std::string id{};
  std::string mode{};
  std::optional<std::uint64_t> split_bytes{};
};

void each_field(Is<EventWords> auto& words, auto visit) {
  visit("table", words.table);
  visit("id", words.id);
  visit("mode", words.mode);
  visit("split_bytes", words.split_bytes);
}

void each_field(Is<SplitInfo> auto& split, auto visit) {
  visit("id", split.id);
  visit("bucket", split.bucket);
  visit("event_bucket", split.event_bucket);
  visit("state", split.state);
  visit("events", split.events);
  visit("bytes", split.bytes);
  visit("child_bytes", split.child_bytes);
  visit("failures", split.failures);
  visit("error", split.error);
}

void each_field(Is<SplitsReport> auto& report, auto visit) {
  visit("mode", report.mode);
  visit("split_bytes", report.split_bytes);
  visit("splits", report.splits);
  visit("last_tuning", report.last_tuning);
}

void each_field(Is<TuneReport> auto& report, auto visit) {
  visit("buckets", report.buckets);
  visit("median_bytes", report.median_bytes);
  visit("high_bytes", report.high_bytes);
  visit("changed", report.changed);
  visit("bucket_s", report.bucket_s);
  visit("event_buckets", report.event_buckets);
  visit("summary", report.summary);
}

}  // namespace cobble::protocol
