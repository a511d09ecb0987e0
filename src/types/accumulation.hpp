// Tables whose records add up instead of replacing each other.
//
// A replica keeps each put under its key followed by a stamp, which orders the puts as the log
// does. A delete removes every earlier record whose key begins with its key. Reads are operations,
// which choose their own records, and a compaction has the type merge them.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include "base/clock.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cobble {

/// The rank of the record's file in its partition's list, and the file's id.
inline constexpr std::size_t stamp_bytes = 16;

/// A partition's stamped keys in order, as they were at one moment.
class KeyCursor {
 public:
  virtual ~KeyCursor() = default;

  /// Each gives the key that it comes to, until the next call; nothing at the end.
  virtual std::optional<std::string_view> seek(std::string_view at_least) = 0;
  virtual std::optional<std::string_view> next() = 0;
};

class Accumulation {
 public:
  virtual ~Accumulation() = default;

  struct Listing {
    std::vector<std::string> keys{};
    /// For `TableType::evaluate`, on their values. A value may have gone by then.
    std::string operation{};
  };
  virtual Result<Listing> list(std::string_view operation, KeyCursor& keys) const = 0;

  struct Merge {
    std::span<const std::string> keys;  ///< Stamped and sorted.
    std::function<Result<std::string>(std::size_t index)> load;
    /// Takes keys without stamps, in any order.
    std::function<Result<void>(std::string_view key, std::string_view value)> emit;
    const TableOptions& table;
    Time now;
  };
  /// Emits records that say what these do.
  virtual Result<void> merge(const Merge& job) const = 0;
};

/// Null for a table whose puts replace each other.
const Accumulation* accumulation_of(const TableOptions& options);

/// For a read or a write that takes such a table for one of keys and values.
Error not_by_key(std::string_view table);

}  // namespace cobble
