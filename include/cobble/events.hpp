// Tables of immutable events, read by ID and time (docs/events.md).
#pragma once

#include <cobble/database.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

using EventTime = std::chrono::sys_time<std::chrono::microseconds>;

inline constexpr std::size_t max_id_bytes = 1024;
inline constexpr std::size_t max_event_id_bytes = 255;
inline constexpr std::size_t max_items_bytes = mebibyte;
inline constexpr std::uint32_t max_event_buckets = 64;
inline constexpr std::uint32_t max_page_events = 100'000;
inline constexpr std::uint64_t max_page_bytes = 64 * mebibyte;
inline constexpr std::size_t max_distinct_values = 100'000;

/// RFC 3339, a date that begins with its year, or an epoch number. With no zone it is UTC.
Result<EventTime> parse_event_time(std::string_view text);

/// The first three identify it. All its text is UTF-8.
struct Event {
  std::string_view id{};
  EventTime time{};
  std::string_view event_id{};
  std::string_view items = "{}";  ///< A JSON object.

  bool operator==(const Event&) const = default;
};

/// The events of one ID from `start` up to but not including `end`.
struct EventRange {
  std::string id{};
  std::optional<EventTime> start{};
  std::optional<EventTime> end{};
  /// A JSON object of items that an event must have, or empty.
  std::string filter{};
  std::optional<std::chrono::milliseconds> deadline{};
  WriteToken after{};
};

struct Paging {
  std::uint32_t page_size = 100;
  /// A page ends with the event that takes it to this size.
  std::uint64_t page_bytes = 4 * mebibyte;
  /// Of all pages together.
  std::optional<std::uint64_t> limit{};
  std::string page_token{};
};

/// It owns what its events view.
struct EventPage {
  /// Newest first, and of one time by descending event ID.
  std::vector<Event> events{};
  /// Empty at the end. A page before that may be short, or empty.
  std::string next_page_token{};
  /// The deadline cut it short. It has no gaps.
  bool partial = false;
  std::shared_ptr<const void> owner{};
};

struct EventAggregate {
  std::uint64_t count = 0;
  std::vector<std::string> distinct{};  ///< JSON values, sorted.
};

/// What reads do with a bucket that has been split.
enum class SplitMode : std::uint8_t {
  off,     ///< Read the original, and split no more.
  shadow,  ///< Serve the original, read the children too, and count mismatches.
  on,
};

std::string_view to_string(SplitMode mode);
Result<SplitMode> parse_split_mode(std::string_view name);

struct SplitInfo {
  std::string id{};
  std::string bucket{};  ///< Its start, in RFC 3339.
  std::uint32_t event_bucket = 0;
  /// DETECTED, PLANNING, SPLITTING, VALIDATING, COMPLETED or FAILED.
  std::string state{};
  std::uint64_t events = 0;
  std::uint64_t bytes = 0;
  std::vector<std::uint64_t> child_bytes{};
  std::uint32_t failures = 0;
  std::string error{};
};

struct SplitsReport {
  std::string mode{};
  std::uint64_t split_bytes = 0;  ///< A bucket is split once one reader has had this much of it.
  std::vector<SplitInfo> splits{};
  std::string last_tuning{};
};

struct TuneReport {
  std::uint64_t buckets = 0;  ///< How many were looked at.
  std::uint64_t median_bytes = 0;
  std::uint64_t high_bytes = 0;  ///< Nine in ten are no larger.
  bool changed = false;
  /// For the slices that are yet to be begun.
  std::uint64_t bucket_s = 0;
  std::uint32_t event_buckets = 0;
  std::string summary{};
};

class EventService;

/// A handle: cheap to copy, safe to share between threads, and it keeps its store open.
class Events {
 public:
  /// Stores all or none, durably. An event that is already there stays as it is. The first write
  /// creates the table.
  Result<WriteToken> write(std::span<const Event> events) const;
  /// Returns once they are checked and in memory, so a crash may lose them.
  Result<void> write_buffered(std::span<const Event> events) const;

  Result<EventPage> read(const EventRange& range, const Paging& paging = {}) const;
  /// Counts, and lists the values of the item `distinct`, if one is named, where the events lie.
  Result<EventAggregate> aggregate(const EventRange& range, std::string_view distinct = {}) const;

  /// Erases every event of the ID.
  Result<WriteToken> erase(std::string_view id) const;
  /// Reads and writes of a blocked ID fail with `forbidden`. Its events stay.
  Result<void> set_blocked(std::string_view id, bool blocked) const;

  /// Does now what the store does by itself: drops expired slices, carries out the splits that
  /// are due, and chooses the buckets of future slices.
  Result<TuneReport> tune() const;
  Result<SplitsReport> splits() const;
  Result<void> set_split_mode(SplitMode mode, std::optional<std::uint64_t> split_bytes = {}) const;
  /// Compares every completed split with its original.
  Result<VerifyReport> verify() const;

 private:
  friend class Table;
  friend struct EventsAccess;
  Events(std::shared_ptr<EventService> service, std::string table)
      : service_(std::move(service)), table_(std::move(table)) {}

  std::shared_ptr<EventService> service_;
  std::string table_;
};

/// Each figure is known only to lie between two.
struct EventWorkload {
  struct Range {
    double least = 0;
    double most = 0;
  };

  Range events_per_second{1'000, 10'000};
  Range event_bytes{100, 1'000};
  Range ids{10'000, 1'000'000};
  Range reads_per_second{100, 1'000};
  Range retention_days{30, 30};
  std::uint32_t replicas = 3;
  double node_disk_bytes = 3.5e12;
  double node_reads_per_second = 20'000;
};

struct EventPlan {
  EventOptions options{};
  /// The share of the simulated workloads whose average bucket then has 2 to 10 MiB.
  double on_target = 0;
  std::uint64_t median_bucket_bytes = 0;
  /// Enough for 95% of them.
  std::uint64_t nodes = 0;
};

/// By Monte Carlo simulation, with a fixed seed.
Result<EventPlan> plan_events(const EventWorkload& workload);

namespace protocol {

struct EventsReply {
  unsigned status = 200;
  bool is_json = true;
  std::string body{};
};

/// Answers POST /events/`action`.
Result<EventsReply> answer_events(const Database& database, std::string_view action,
                                  std::string_view body);
/// The same for a thread that must not wait. It answers only for a small page that is all in
/// memory.
std::optional<EventsReply> answer_events_at_once(const Database& database, std::string_view action,
                                                 std::string_view body);

/// With no line end.
void append_json(std::string& out, const Event& event);
std::string to_json(const SplitsReport& report);
std::string to_json(const TuneReport& report);

}  // namespace protocol
}  // namespace cobble
