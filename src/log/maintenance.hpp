// The work that keeps a store tidy with nobody tending it.
#pragma once

#include "base/clock.hpp"
#include "log/compactor.hpp"
#include "log/follower.hpp"

#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace cobble {

/// Ends the uploads and snapshots that have long been idle, and forgets old commits.
Result<void> end_idle_work(Catalog& catalog);

class Maintenance {
 public:
  Maintenance(Parts parts, Follower& follower, Compactor& compactor, const Clock& clock)
      : parts_(std::move(parts)), follower_(follower), compactor_(compactor), clock_(clock) {}

  /// Before a stand-alone store takes requests: applies all that was committed, and clears away
  /// what the last process left unfinished.
  Result<void> recover();

  /// Does a little of each duty, and returns whether more is due at once. One thread at a time.
  /// In a cluster these are only the replica's own: repair and compaction.
  bool step();

  /// What failed in the last step. Thread-safe.
  std::vector<std::string> problems();

 private:
  Result<void> discard_orphans();
  Result<void> expire();
  void retry_failed_tables();
  Result<void> follow_unnoticed_commits();
  void repair_damaged_files();
  Result<bool> compact();

  Parts parts_;
  Follower& follower_;
  Compactor& compactor_;
  const Clock& clock_;

  Time next_expiry_{};
  Time next_follow_{};
  Time next_damage_retry_{};
  std::map<FileId, Time> next_repair_;
  /// For each partition, the position at which it was last found to need no compaction.
  std::map<VersionId, std::vector<LogPosition>> tidy_at_;

  std::mutex mutex_;  // Guards the problems.
  std::vector<std::string> problems_;
};

}  // namespace cobble
