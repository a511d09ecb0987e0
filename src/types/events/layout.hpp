// How events lie in records (docs/file-format.md). Stored tables depend on this: never change it.
//
//   e slice id bucket event-bucket part generation level first last count bytes -> a run
//   e slice id bucket event-bucket part 0                                 -> a child is whole
//   d id bucket width event-bucket generation events bytes                -> the bucket has events
//
// `part` is the original bucket or a child of a split. A run's level bounds the time that it spans,
// so the runs that cover any moment can be found with one seek for each level.
#pragma once

#include <cobble/events.hpp>

#include "base/bytes.hpp"
#include "base/time_text.hpp"

#include <algorithm>
#include <functional>

namespace cobble::events {

/// A place in the order of reading: newest first, and of one time by descending event ID.
template <typename Text>
struct BasicPosition {
  std::int64_t time = 0;  ///< Microseconds since 1970.
  Text event_id{};

  bool operator==(const BasicPosition&) const = default;
};
using Position = BasicPosition<std::string>;
using PositionView = BasicPosition<std::string_view>;

template <typename Left, typename Right>
bool precedes(const BasicPosition<Left>& left, const BasicPosition<Right>& right) {
  return left.time != right.time ? left.time > right.time : left.event_id > right.event_id;
}

/// Before every event.
inline Position beginning() { return {latest_time.time_since_epoch().count() + 1, ""}; }
inline constexpr std::int64_t dawn = earliest_time.time_since_epoch().count();
inline constexpr std::int64_t micros_a_second = 1'000'000;

void put_position(std::string& out, std::int64_t time, std::string_view event_id);
Position read_position(ByteReader& in);

/// Times in keys: rising, and falling.
void put_rising(std::string& out, std::int64_t time);
void put_falling(std::string& out, std::int64_t time);
std::int64_t read_falling(ByteReader& in);
/// In a key, so that byte order is the order of reading.
void put_ordered_id(std::string& out, std::string_view event_id);
std::string read_ordered_id(ByteReader& in);

std::int64_t slice_of(std::int64_t time, const EventOptions& options);
/// Events before this have expired.
std::int64_t horizon(const EventOptions& options, std::int64_t now);

struct Bucket {
  std::string id{};
  std::int64_t slice = 0;
  std::int64_t start = 0;
  std::uint8_t event_bucket = 0;

  bool operator==(const Bucket&) const = default;
  /// What the keys of the original and of all its children begin with.
  [[nodiscard]] std::string stem() const;
  [[nodiscard]] std::string prefix() const { return stem() + '\0'; }
  [[nodiscard]] std::string split_prefix(std::uint64_t split) const;
  [[nodiscard]] std::string child_prefix(std::uint64_t split, std::size_t child) const;
  /// For rows of the catalog. It begins with `row_prefix(slice, id)`.
  [[nodiscard]] std::string row_name() const;
};

/// A child's mark has generation 0, so it is removed before the child's runs.
inline constexpr std::uint32_t child_generation = 1;
inline std::string child_mark(std::string_view prefix) {
  return std::string(prefix).append(4, '\0');
}

std::string slice_prefix(std::int64_t slice);
std::string id_prefix(std::int64_t slice, std::string_view id);
std::string directory_prefix(std::string_view id);
std::string row_prefix(std::int64_t slice, std::optional<std::string_view> id = {});

struct RunKey {
  std::string_view prefix{};
  std::uint32_t generation = 0;
  std::uint8_t level = 0;
  Position first{};
  Position last{};
  std::uint32_t count = 0;
  std::uint32_t bytes = 0;
};

/// What the runs of this level span less than.
inline std::int64_t level_span(std::uint8_t level) {
  return std::int64_t{1} << std::min(3 * level, 60);
}
/// It sets the level.
std::string encode_run_key(const RunKey& run);
/// Nothing for any other kind of key. What follows the key, such as a stamp, is ignored.
std::optional<RunKey> decode_run_key(std::string_view key);

struct DirectoryKey {
  std::string_view id{};
  std::int64_t start = 0;
  std::uint32_t width_s = 0;
  std::uint8_t event_bucket = 0;
  std::uint32_t generation = 0;
  std::uint64_t events = 0;  ///< Both count a repeated event again.
  std::uint64_t bytes = 0;

  [[nodiscard]] bool same_entry(const DirectoryKey& other) const {
    return id == other.id && start == other.start && event_bucket == other.event_bucket &&
           generation == other.generation;
  }
  [[nodiscard]] std::int64_t end() const { return start + (width_s * micros_a_second); }
};

std::string encode_directory_key(const DirectoryKey& entry);
std::optional<DirectoryKey> decode_directory_key(std::string_view key);

struct StoredEvent : PositionView {
  std::string_view items{};

  [[nodiscard]] std::size_t bytes() const { return sizeof time + event_id.size() + items.size(); }
};

/// Events in the order of reading. Each is the time since the one before, its ID and its items.
class RunWriter {
 public:
  void add(const StoredEvent& event) {
    put_varint(bytes_, static_cast<std::uint64_t>(time_ - event.time));
    put_sized(bytes_, event.event_id);
    put_sized(bytes_, event.items);
    time_ = event.time;
  }
  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
  std::int64_t time_ = beginning().time;
};

class RunReader {
 public:
  explicit RunReader(std::string_view bytes = {}) : in_(bytes) {}

  /// False at the end.
  bool advance() {
    if (in_.rest().empty()) {
      return false;
    }
    event.time = static_cast<std::int64_t>(static_cast<std::uint64_t>(event.time) - in_.varint());
    event.event_id = in_.sized();
    event.items = in_.sized();
    return in_.ok();
  }
  [[nodiscard]] bool ok() const { return in_.ok(); }

  StoredEvent event{{beginning().time, {}}, {}};

 private:
  ByteReader in_;
};

/// Cuts events into the records of one prefix and generation.
class RunCutter {
 public:
  static constexpr std::size_t run_bytes = 16 * kibibyte;
  using Emit = std::function<Result<void>(std::string_view key, std::string_view value)>;

  RunCutter(std::string prefix, std::uint32_t generation, Emit emit)
      : prefix_(std::move(prefix)), key_{.generation = generation}, emit_(std::move(emit)) {}

  Result<void> add(const StoredEvent& event);
  Result<void> flush();

 private:
  std::string prefix_;
  RunKey key_;
  Emit emit_;
  RunWriter run_;
};

/// Its error is the event's fault. `items` is not parsed.
Result<void> check_event(const Event& event, const EventOptions& options, std::int64_t now);
Result<void> check_id(std::string_view id);

}  // namespace cobble::events
