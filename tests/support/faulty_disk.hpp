// Real files, behind a disk that can fail, fill up or lose power at a chosen operation.
//
// It tracks what was never synced: the bytes of each file, and the names in each directory.
// SQLite and RocksDB do not pass through it, so they keep all that they wrote: the worst case for
// the files that they name.
#pragma once

#include "disk/file_system.hpp"

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace cobble::test {

class FaultyDisk final : public FileSystem {
 public:
  /// `attic` is a new directory on the same file system, where removed files wait in case their
  /// removal is lost.
  explicit FaultyDisk(Path attic);

  /// Operations count from 0. Set these before use.
  std::optional<std::size_t> fail_once_at;
  std::optional<std::size_t> lose_power_at;
  /// For showing that the tests notice a missing sync.
  std::function<bool(const Path&)> ignores_sync_of;
  /// Called before a file is opened for reading.
  std::function<void(const Path&)> on_open;
  /// If set, the free space that is reported.
  std::atomic<std::int64_t> free_space = -1;

  [[nodiscard]] std::size_t operations() const { return operations_; }

  /// Once the store is closed: loses what was not synced. Seed 0 loses all of it; the others, a
  /// random part.
  void drop_unsynced(std::uint64_t seed);

  Result<std::unique_ptr<WritableFile>> create(const Path& path) override;
  Result<std::unique_ptr<WritableFile>> open_to_append(const Path& path) override;
  Result<std::unique_ptr<ReadableFile>> open(const Path& path, ReadMode mode) override;
  Result<void> link(const Path& existing, const Path& added) override;
  Result<void> rename(const Path& from, const Path& to) override;
  Result<void> remove(const Path& path) override;
  Result<void> create_directories(const Path& path) override;
  Result<void> sync_directory(const Path& path) override;
  Result<std::vector<std::string>> list(const Path& directory) override;
  bool exists(const Path& path) override { return real_.exists(path); }
  Result<std::uint64_t> free_bytes(const Path& directory) override;
  Result<std::unique_ptr<FileLock>> lock(const Path& path) override { return real_.lock(path); }

 private:
  class File;

  Result<void> operate();
  Path keep(const Path& path);
  void before_change(const Path& path);
  Result<void> sync_file(const Path& path, ino_t inode);

  FileSystem& real_ = real_file_system();
  Path attic_;
  std::atomic<std::size_t> operations_ = 0;

  std::mutex mutex_;                             // Guards all below.
  std::map<ino_t, std::uint64_t> synced_bytes_;  // Of the files made here.
  /// The names changed since their directory's last sync, and what each was then.
  std::map<Path, std::optional<Path>> durable_names_;
};

}  // namespace cobble::test
