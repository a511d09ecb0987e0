// Writes one batch file.
#pragma once

#include "base/hash.hpp"
#include "batch/record_run.hpp"
#include "disk/bulk_file.hpp"

#include <functional>

namespace cobble {

/// It holds no descriptor between calls, so thousands can be under way at once.
class BatchWriter {
 public:
  BatchWriter(const ScratchSpace& scratch, std::uint32_t partition, std::uint32_t partitions);

  /// Writes the values, and keeps the keys in memory.
  Result<void> append(const RecordRun& run);

  [[nodiscard]] std::uint64_t bytes_written() const { return file_.size(); }
  [[nodiscard]] std::uint64_t memory_bytes() const;

  /// Sorts the records by key, and keeps the last of each key. `on_repeat` sees each one dropped.
  using OnRepeat = std::function<Result<void>(std::string_view key, const RecordRun::Entry& earlier,
                                              const RecordRun::Entry& later)>;
  Result<void> sort(const OnRepeat& on_repeat = {});
  /// The keys and entries so far, without values.
  [[nodiscard]] const RecordRun& records() const { return records_; }

  /// After `sort`: completes the file, without syncing it, and gives it up.
  Result<ScratchPath> finish();

 private:
  Result<void> align();
  Result<void> write(std::string_view bytes);

  BulkFile file_;
  BatchSummary summary_;
  RecordRun records_;
  RunningChecksum checksum_;
};

}  // namespace cobble
