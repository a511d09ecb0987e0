// The replica's batch files, a bounded number of them open.
#pragma once

#include "catalog/rows.hpp"
#include "disk/file_system.hpp"

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>

namespace cobble {

/// Thread-safe. Whoever holds an open file can go on reading it after it is closed here, or
/// removed.
class LocalFiles {
 public:
  using Handle = std::shared_ptr<const ReadableFile>;

  LocalFiles(FileSystem& files, Path directory, std::size_t max_open)
      : files_(files), directory_(std::move(directory)), max_open_(max_open) {}

  [[nodiscard]] FileSystem& file_system() const { return files_; }
  [[nodiscard]] Path path_of(FileId id) const;

  /// Null unless the file is open. Never blocks.
  Handle find_open(FileId id);
  /// For direct reads.
  Result<Handle> open(FileId id);

  /// Moves a synced file in, replacing any other copy. Its name is durable after `sync`.
  Result<void> install(FileId id, const Path& file);
  Result<void> sync() { return files_.sync_directory(directory_); }
  Result<void> remove(FileId id);
  Result<void> remove_all_but(const std::set<FileId>& kept);

  /// The note lasts until the file is replaced or removed.
  void report_damage(FileId id, const Error& error);
  std::map<FileId, Error> damaged();

 private:
  void forget(FileId id);

  FileSystem& files_;
  Path directory_;
  std::size_t max_open_;

  std::mutex mutex_;                                 // Guards all below.
  std::list<std::pair<FileId, Handle>> by_recency_;  // The least recently used is first.
  std::unordered_map<FileId, decltype(by_recency_)::iterator> open_;
  std::uint64_t changes_ = 0;
  std::map<FileId, Error> damaged_;
};

}  // namespace cobble
