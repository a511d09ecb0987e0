// Copies what still counts in a run of files into one new file.
#pragma once

#include "log/compaction_policy.hpp"
#include "log/parts.hpp"

#include <optional>
#include <span>

namespace cobble {

struct Rewrite {
  PartitionId partition;
  const TableOptions& table;
  std::span<const ListedFile> inputs;
  /// The older files that may hold a put which an input deletes. Unset, every delete is kept.
  std::optional<std::vector<FileId>> older;
  /// Told of the file that makes the rewrite fail.
  std::function<void(FileId, const Error&)> on_damage;
};

/// The index must have applied every input. Returns nothing if no record is left.
Result<std::optional<ScratchPath>> rewrite(const Parts& parts, const Rewrite& job);

}  // namespace cobble
