// Replaces a run of a partition's files by one file of their live records, as one more log entry.
// This is how garbage is collected, small files are merged, and the log is trimmed.
#pragma once

#include "base/counter.hpp"
#include "base/keyed_mutex.hpp"
#include "log/compaction_policy.hpp"
#include "log/follower.hpp"

namespace cobble {

/// Thread-safe.
class Compactor {
 public:
  /// In a cluster, `leases` keeps the copies of a partition from all doing the same work.
  Compactor(Parts parts, Follower& follower, CompactionLimits limits, Leases* leases)
      : parts_(std::move(parts)), follower_(follower), limits_(limits), leases_(leases) {}

  /// Compacts one run. False if none is due; `locked` while another node is at it.
  Result<bool> step(LocalVersion& version, std::uint32_t partition, Effort effort);

  /// Leaves in the table's versions no record that was dead before the call.
  Result<void> compact_thoroughly(std::string_view table);

  /// For a writer, after its commit: where compaction has fallen behind, does that work now.
  /// So files and waste stay bounded however fast writes come, and however briefly the store is
  /// open.
  void relieve(std::string_view table);

  [[nodiscard]] std::uint64_t runs() const { return runs_.value(); }
  [[nodiscard]] std::uint64_t bytes_written() const { return bytes_written_.value(); }

 private:
  struct Failure {
    std::uint64_t live_records = 0;
    std::chrono::steady_clock::time_point retry_at;
  };

  /// The listed files that the replica has applied: all, or the oldest ones.
  std::vector<CompactionInput> applied_files(const FileList& list, const LocalPartition& local);
  /// The partition's list, once all of it is applied.
  Result<FileList> applied_list(LocalVersion& version, std::uint32_t partition);
  Result<void> commit(const PartitionId& id, const FileList& list, CompactionRun run,
                      const std::optional<ScratchPath>& output, const CompactionTerms& terms);
  Result<void> trim(const PartitionId& id, const LocalPartition& local);
  void note_failure(FileId id, const LocalPartition& local);
  Result<std::optional<ScratchPath>> write_output(const LocalVersion& version,
                                                  std::uint32_t partition, const FileList& list,
                                                  std::span<const CompactionInput> files,
                                                  CompactionRun run);
  [[nodiscard]] bool is_behind(const LocalPartition& partition) const;

  Parts parts_;
  Follower& follower_;
  CompactionLimits limits_;
  Leases* leases_;
  KeyedMutex<PartitionId> partitions_;
  std::atomic<std::uint64_t> reserved_bytes_ = 0;
  Counter runs_;
  Counter bytes_written_;

  std::mutex mutex_;  // Guards the map.
  std::map<FileId, Failure> failures_;
};

}  // namespace cobble
