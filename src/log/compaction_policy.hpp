// Decides which files to compact. Every choice reduces bytes or files, so compaction comes to rest.
#pragma once

#include <cobble/limits.hpp>

#include "replica/index_layout.hpp"

#include <optional>
#include <span>

namespace cobble {

struct CompactionLimits {
  std::uint64_t output_bytes = 256 * mebibyte;
  std::uint64_t output_records = 256 * 1024;
  /// Fewer files of a similar size are not worth merging, and less waste not worth a rewrite.
  std::size_t least_merged = 8;
  std::uint64_t least_waste_bytes = 16 * kibibyte;
  /// A writer that finds more small files than this in a partition compacts them itself.
  std::size_t most_small_files = 48;
};

enum class Effort : std::uint8_t {
  routine,   ///< Only where the gain repays the work.
  thorough,  ///< Until no overwritten or deleted record is left.
};

struct CompactionInput : LocalFile {
  bool damaged = false;   ///< A rewrite cures that, if the damage is in records that are dead.
  bool excluded = false;  ///< It could not be read, and must not be in a run.

  /// Puts that were overwritten or deleted.
  [[nodiscard]] std::uint64_t dead_puts() const {
    return summary.records - summary.deletes - live_records;
  }
  /// At most this goes into the output.
  [[nodiscard]] std::uint64_t kept_bytes() const { return live_bytes + delete_bytes; }
};

struct CompactionRun {
  std::size_t first = 0;
  std::size_t count = 0;
  /// Whether to read the older files' keys, to learn which deletes have nothing left to hide.
  bool search_older = false;

  bool operator==(const CompactionRun&) const = default;
};

/// `files` is a partition's list, oldest first.
std::optional<CompactionRun> choose_run(std::span<const CompactionInput> files, Effort effort,
                                        const CompactionLimits& limits);

}  // namespace cobble
