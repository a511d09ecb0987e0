// This process's copy of the tables: batch files, the index into them, and the cache. All of it is
// derived from the catalog and the object store.
#pragma once

#include "replica/cache.hpp"
#include "replica/index.hpp"
#include "replica/local_files.hpp"
#include "replica/local_version.hpp"

#include <future>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

namespace cobble {

struct ReplicaOptions {
  Path directory;
  std::uint64_t cache_bytes = 0;
  std::uint64_t max_read_bytes = 0;
};

/// Thread-safe, but only one thread at a time may change a given version.
class Replica {
 public:
  /// Every partition starts unready. A damaged index is discarded, to be rebuilt.
  static Result<std::unique_ptr<Replica>> open(FileSystem& files, const ReplicaOptions& options);
  Replica(std::unique_ptr<Index> index, std::shared_ptr<Cache> cache, FileSystem& files,
          Path files_directory);

  Index& index() { return *index_; }
  const std::shared_ptr<Cache>& cache() { return cache_; }
  LocalFiles& files() { return files_; }

  /// The served version, or the one with this number. It is not removed while this is held, so
  /// hold it only for one read.
  Result<std::shared_ptr<const LocalVersion>> lease(std::string_view table,
                                                    std::optional<std::uint64_t> number = {}) const;
  Result<std::shared_ptr<const LocalVersion>> lease(VersionId id) const;
  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<LocalVersion> find(VersionId id) const;
  [[nodiscard]] std::shared_ptr<LocalVersion> served(std::string_view table) const;
  [[nodiscard]] std::vector<std::shared_ptr<LocalVersion>> versions() const;
  [[nodiscard]] std::vector<std::shared_ptr<LocalVersion>> versions_of(
      std::string_view table) const;
  [[nodiscard]] std::vector<std::string> served_tables() const;

  /// If it is there already, it only learns the version's new embeddings.
  Result<std::shared_ptr<LocalVersion>> add_version(const Version& version);
  /// Reads of the version's table go to it from now on.
  Result<void> serve(const Version& version);
  /// Waits for the reads under way, then frees all that the version takes.
  Result<void> remove_version(VersionId id);
  /// The first step of a rebuild: marks the partition unready, and empties it. Files that are
  /// not in `kept` are removed.
  Result<void> clear(LocalVersion& version, std::uint32_t partition,
                     std::span<const ListedFile> kept);
  /// Removes the files that a crash left behind. Nothing may be applied meanwhile.
  Result<void> remove_unlisted_files();

 private:
  struct Held {
    explicit Held(const Version& version);

    std::shared_ptr<LocalVersion> state;
    std::shared_ptr<const LocalVersion> lease;
    std::future<void> leases_ended;
  };

  Result<void> load();
  Result<void> load_partitions(LocalVersion& version);

  std::unique_ptr<Index> index_;
  std::shared_ptr<Cache> cache_;
  LocalFiles files_;

  mutable std::shared_mutex mutex_;  // Guards all below.
  std::map<VersionId, Held> versions_;
  std::map<std::string, const Held*, std::less<>> served_;
};

}  // namespace cobble
