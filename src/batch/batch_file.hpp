// Reads and checks batch files. Every error names the file.
#pragma once

#include "base/hash.hpp"
#include "batch/format.hpp"
#include "disk/file_system.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cobble {

/// Checks the header, and that the footer is plausible.
Result<BatchSummary> read_summary(FileSystem& files, const Path& path);

/// Fails unless the file has the summary that a catalog or a manifest lists for it.
Result<void> check_identity(const BatchSummary& found, const BatchSummary& listed,
                            const Path& path);

/// An open file with its verified directory in memory.
class BatchFile {
 public:
  static Result<BatchFile> open(FileSystem& files, const Path& path);

  [[nodiscard]] const BatchSummary& summary() const { return summary_; }
  /// In key order.
  [[nodiscard]] const std::vector<DirectoryEntry>& entries() const { return entries_; }
  [[nodiscard]] const ReadableFile& file() const { return *file_; }

  /// The stored bytes of a put, checked.
  Result<std::string> read_stored(const DirectoryEntry& entry) const;

  /// Reads the whole file, and checks each value's checksum and the file's.
  Result<void> verify() const;

 private:
  std::unique_ptr<ReadableFile> file_;
  BatchSummary summary_;
  std::unique_ptr<const std::string> tail_;  // What the entries view.
  std::vector<DirectoryEntry> entries_;
};

/// Checks a file's own checksum while its bytes pass by, as in a copy or a download.
class StreamCheck {
 public:
  void add(std::string_view bytes);
  Result<void> finish() const;

 private:
  RunningChecksum checksum_;
  std::string last_bytes_;  // Held back, because the checksum does not cover itself.
};

}  // namespace cobble
