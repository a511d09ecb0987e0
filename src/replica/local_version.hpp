// What a replica knows of one version of a table.
#pragma once

#include <cobble/query.hpp>

#include "replica/index_layout.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace cobble {

using FileMap = std::map<FileId, LocalFile>;

/// Thread-safe, but only one thread at a time may change it.
class LocalPartition {
 public:
  /// Odd while the partition is unready. An answer from the index counts only if this was even,
  /// and the same, before and after: otherwise a rebuild may have made a key look missing.
  [[nodiscard]] std::uint64_t generation() const { return generation_.load(); }
  [[nodiscard]] bool ready_since(std::uint64_t earlier) const {
    return earlier % 2 == 0 && generation() == earlier;
  }
  [[nodiscard]] bool ready() const { return generation() % 2 == 0; }
  void set_ready(bool wanted) { generation_ += wanted == ready() ? 0 : 1; }

  /// In a cluster: it has applied every write up to this one.
  [[nodiscard]] WriteToken covered() const { return covered_; }
  void set_covered(WriteToken token) { covered_ = token; }

  /// Nothing until a rebuild has finished.
  [[nodiscard]] std::optional<LogPosition> position() const {
    const std::lock_guard lock(mutex_);
    return position_;
  }
  void set_position(std::optional<LogPosition> position) {
    const std::lock_guard lock(mutex_);
    position_ = position;
  }

  [[nodiscard]] FileMap files() const {
    const std::lock_guard lock(mutex_);
    return files_;
  }
  [[nodiscard]] std::optional<LocalFile> file(FileId id) const {
    const std::lock_guard lock(mutex_);
    const auto found = files_.find(id);
    return found == files_.end() ? std::nullopt : std::optional(found->second);
  }
  /// Calls `visit` for each file, under the lock.
  template <typename Visit>
  void each_file(const Visit& visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, file] : files_) {
      visit(id, file);
    }
  }
  struct Totals {
    std::uint64_t keys = 0;
    std::uint64_t live_bytes = 0;
    std::uint64_t file_bytes = 0;
    std::uint64_t files = 0;
  };
  [[nodiscard]] Totals totals() const {
    Totals totals;
    each_file([&totals](FileId, const LocalFile& file) {
      totals.keys += file.live_records;
      totals.live_bytes += file.live_bytes;
      totals.file_bytes += file.summary.file_bytes;
      totals.files += 1;
    });
    return totals;
  }
  void change_files(const FileMap& changed, const std::vector<FileId>& removed) {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, file] : changed) {
      files_.insert_or_assign(id, file);
    }
    for (const FileId id : removed) {
      files_.erase(id);
    }
  }

 private:
  std::atomic<std::uint64_t> generation_ = 1;
  std::atomic<WriteToken> covered_{};
  mutable std::mutex mutex_;  // Guards all below.
  std::optional<LogPosition> position_;
  FileMap files_;
};

struct LocalVersion {
  explicit LocalVersion(Version described)
      : version(std::move(described)), partitions(version.options.partitions) {}

  /// With the embeddings that the table has learned by now.
  [[nodiscard]] std::shared_ptr<const TableOptions> options() const {
    const std::lock_guard lock(mutex_);
    return options_;
  }
  void set_options(const TableOptions& options) {
    const std::lock_guard lock(mutex_);
    options_ = std::make_shared<const TableOptions>(options);
  }

  const Version version;  ///< Its role and its embeddings are not kept up to date.
  std::vector<LocalPartition> partitions;

 private:
  mutable std::mutex mutex_;  // Guards the pointer.
  std::shared_ptr<const TableOptions> options_ = std::make_shared<TableOptions>(version.options);
};

}  // namespace cobble
