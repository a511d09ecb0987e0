// Writes what a log entry says into the index.
#pragma once

#include "base/pacer.hpp"
#include "catalog/rows.hpp"
#include "replica/replica.hpp"

namespace cobble {

struct Change {
  /// Must be durable among the replica's files.
  std::optional<ListedFile> added{};
  /// If there are any, this is a compaction: it only repoints the keys that are in these files.
  std::vector<FileId> removed{};
  /// Stored with the last index write. A rebuild sets it only once every file is replayed.
  std::optional<LogPosition> position{};
  /// The file is already applied, but has been repaired: its small values are copied again.
  bool refresh = false;
};

/// Repeating it after a failure or a crash is harmless. A large file takes several index writes,
/// with a pause between them.
Result<void> apply_change(Replica& replica, LocalVersion& version, std::uint32_t partition,
                          const Change& change, Pacer& pacer);

}  // namespace cobble
