// The small values of a batch file, which an index keeps beside their keys.
#pragma once

#include "batch/batch_file.hpp"

#include <span>
#include <string>
#include <vector>

namespace cobble {

/// Holds those of one part of a file at a time.
class SmallValues {
 public:
  using Entries = std::span<const DirectoryEntry* const>;

  /// All the file's entries, in groups for `load`, each still in key order.
  static std::vector<std::vector<const DirectoryEntry*>> group(const BatchFile& file);

  /// Damage is not an error here: each value is checked when it is read, so that a bad one does not
  /// take its whole partition with it.
  Result<void> load(const BatchFile& file, Entries group);
  /// For an entry of that group. Empty unless it has a small value.
  [[nodiscard]] std::string_view of(const DirectoryEntry& entry) const;

 private:
  std::string bytes_;
  std::uint64_t first_piece_ = 0;
  std::vector<std::size_t> places_;  // Of each piece in `bytes_`, if it was read.
};

}  // namespace cobble
