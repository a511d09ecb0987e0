// The settings of a table.
#pragma once

#include <cobble/result.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

inline constexpr std::string_view default_table = "default";

/// What a table's values are. Writes are checked against it.
enum class ValueType : std::uint8_t {
  json,    ///< One JSON value, kept as the text that was written.
  text,    ///< UTF-8.
  bytes,   ///< Anything.
  pages,   ///< Passages and their vectors, as `encode_page` gives them.
  events,  ///< Time series, which only `Events` reads and writes.
};

/// How a `pages` table stores the numbers of a vector.
enum class VectorType : std::uint8_t { f32, f16, int8 };

/// The dimensions of each embedding, by name.
using Embeddings = std::map<std::string, std::uint32_t, std::less<>>;

/// Applies to each value on disk, and only where it saves space.
enum class Compression : std::uint8_t { none, zstd };

std::string_view to_string(ValueType type);
std::string_view to_string(Compression compression);
std::string_view to_string(VectorType type);
Result<VectorType> parse_vector_type(std::string_view name);
Result<ValueType> parse_value_type(std::string_view name);
Result<Compression> parse_compression(std::string_view name);

/// Where a cluster keeps a table. A stand-alone store ignores it.
struct Replication {
  /// Copies of each partition, each on another node.
  std::uint32_t replicas = 3;
  /// If any are named, only these nodes hold the table.
  std::vector<std::string> nodes{};

  bool operator==(const Replication&) const = default;
};

/// The settings of an `events` table (docs/events.md).
struct EventOptions {
  /// A slice is dropped once all of it is this old. Unset, events are kept for ever.
  std::optional<std::chrono::seconds> retention{};
  /// An event that is older than this when it arrives is refused.
  std::optional<std::chrono::seconds> accept_limit{};
  std::chrono::seconds slice = std::chrono::weeks(1);
  /// These two are for the first slices. Tuning chooses those of later ones.
  std::chrono::seconds bucket = std::chrono::days(1);
  std::uint32_t event_buckets = 1;

  bool operator==(const EventOptions&) const = default;
};

/// A part of the primary key of a table that came from DynamoDB.
struct KeyAttribute {
  std::string name{};
  char type = 'S';  ///< 'S', 'N' or 'B'.

  bool operator==(const KeyAttribute&) const = default;
};

struct TableOptions {
  ValueType type = ValueType::json;
  /// 0 asks for the usual number: 16, or 64 in a cluster.
  std::uint32_t partitions = 0;
  /// Every key is a `page_key`. Other keys are refused, so a forgotten hash is never a silent miss.
  bool hash_keys = false;
  Compression compression = Compression::none;
  VectorType vector_type = VectorType::f32;
  /// A `pages` table learns these from what is written to it. A new version starts with none.
  Embeddings embeddings{};
  Replication replication{};
  EventOptions events{};
  /// The partition key and any sort key. A table learns them from an import of a DynamoDB export.
  std::vector<KeyAttribute> key_attributes{};

  bool operator==(const TableOptions&) const = default;
};

/// The settings that a write or an import asks for. One that is set must match an existing table,
/// and goes into a new one; one that is not set is the table's, or the default.
struct TableRequirements {
  std::optional<ValueType> type{};
  std::optional<std::uint32_t> partitions{};
  std::optional<Compression> compression{};
  /// Only for a new table: an existing one takes hashed keys either way.
  bool hash_keys = false;
  std::optional<VectorType> vector_type{};
  std::vector<KeyAttribute> key_attributes{};

  bool operator==(const TableRequirements&) const = default;
};

}  // namespace cobble
