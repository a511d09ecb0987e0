// Brings the replica up to date with the catalog's logs.
#pragma once

#include "base/keyed_mutex.hpp"
#include "log/parts.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace cobble {

/// Thread-safe. Tables are followed independently, and so are a table's partitions: one that fails
/// does not hold back the others.
class Follower {
 public:
  enum class Tables : std::uint8_t { all, without_problems };

  explicit Follower(Parts parts) : parts_(std::move(parts)) {}

  /// After success, reads show all that was committed to the table's current version before the
  /// call. Also removes the versions that the catalog has dropped.
  Result<void> follow(const std::string& table);
  /// If the table has a loaded version, applies it and switches to it. Then follows the table.
  /// Only this tries again the partitions that damage has stopped, since that can take a rebuild.
  Result<void> follow_and_switch(const std::string& table);
  /// The same for every table. A table's failure is not an error here, but one of `problems`.
  Result<void> follow_all(Tables which = Tables::all);
  /// Applies one version's logs.
  Result<void> catch_up(const Version& version);

  struct Goal {
    std::uint32_t partition = 0;
    LogPosition end{};
  };
  /// With `light`, a partition that has much to download fails with `too_large`, unchanged.
  enum class Burden : std::uint8_t { light, any };
  /// Brings partitions at least to their goals, which are in the order of their numbers.
  Result<void> advance(LocalVersion& local, std::span<const Goal> goals,
                       Burden burden = Burden::any);
  /// Has the partitions that damage has stopped tried again.
  void forgive(VersionId version);
  /// Frees all that a partition, or a version, takes.
  Result<void> release(LocalVersion& local, std::uint32_t partition);
  Result<void> remove(VersionId version);

  /// Replaces an applied file that is damaged with the object store's copy, if that is whole.
  Result<void> repair(LocalVersion& local, const ListedFile& file);

  /// The tables that failed when last followed.
  std::map<std::string, Error> problems();

  /// Partitions that were built anew, because their place in the log was gone.
  [[nodiscard]] std::uint64_t rebuilds() const { return rebuilds_.value(); }

 private:
  struct Work;
  using PartitionLocks = std::deque<KeyedMutex<PartitionId>::Lock>;
  /// What failures have left of a version.
  struct Setbacks {
    std::map<std::uint32_t, Error> damaged_partitions;
    std::set<FileId> unapplied_files;
  };

  Result<void> follow_locked(const std::string& table);
  Result<void> switch_if_loaded(const std::string& table);
  Result<void> note(const std::string& table, Result<void> outcome);
  Result<void> fetch_again(FileId id, std::string_view object);
  void note_setback(LocalVersion& local, const Work& work);
  Result<void> plan(LocalVersion& local, Work& work, Burden burden);
  Result<void> fetch(const Work& work);
  Result<void> apply(LocalVersion& local, const Work& work);

  Parts parts_;
  // Held from reading a table's versions to serving one, so that a stale view never wins.
  KeyedMutex<std::string> tables_;
  KeyedMutex<VersionId> versions_;  // Held while adding or removing one; taken after the table's.
  KeyedMutex<PartitionId> partitions_;  // Held while changing one; taken last, and in order.
  Counter rebuilds_;

  std::mutex mutex_;  // Guards the maps.
  std::map<std::string, Error> problems_;
  std::map<VersionId, Setbacks> setbacks_;
};

}  // namespace cobble
