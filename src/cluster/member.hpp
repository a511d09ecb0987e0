// Keeps a replica at its share of a cluster: the partitions placed on its node, or whole tables.
// Each partition follows its log at its own pace.
#pragma once

#include "base/threads.hpp"
#include "catalog/roster.hpp"
#include "log/follower.hpp"

namespace cobble {

struct Share {
  /// A node's name. Without one, it holds all of `tables`, or of every table if that is empty.
  std::optional<std::string> node{};
  std::vector<std::string> tables{};
};

/// Thread-safe.
class Member {
 public:
  /// `on_progress` is called when there is something new to report.
  Member(Parts parts, Follower& follower, Share share, Task on_progress);
  ~Member();

  /// Before all else: serves what the replica had when it last ran.
  Result<void> resume(const ClusterMap& map);
  /// Starts the work that a poll of the catalog calls for. One thread at a time.
  void observe(Roster::Poll poll);

  NodeReport report();
  /// It has caught up with the first poll, as far as it can.
  bool caught_up();
  /// How long the oldest write that it has yet to apply has been waiting.
  std::chrono::milliseconds lag();

 private:
  using Steady = std::chrono::steady_clock;

  struct Pursuit {
    bool busy = false;
    bool heavy = false;  // It has much to download, and must not hold up the others.
    unsigned failures = 0;
    Steady::time_point since = Steady::now();
    Steady::time_point retry_at{};
    std::string problem{};
  };

  [[nodiscard]] bool wants(const ClusterMap& map, const PlacedVersion& placed,
                           std::uint32_t partition) const;
  void keep_up(const std::shared_ptr<LocalVersion>& local, std::uint32_t partition);
  void pursue(const std::shared_ptr<LocalVersion>& local, Follower::Goal goal, WriteToken commit,
              bool heavy);
  void let_go(const std::shared_ptr<LocalVersion>& local, std::uint32_t partition);
  void remove_dropped_versions(const ClusterMap& map);
  void launch(ThreadPool& pool, Task task);

  Parts parts_;
  Follower& follower_;
  Share share_;
  Task on_progress_;
  std::atomic<bool> closing_ = false;

  std::mutex mutex_;  // Guards all below.
  ClusterView view_;
  LogEnds ends_;
  std::optional<WriteToken> first_commit_;
  bool caught_up_ = false;
  std::string problem_;
  std::map<PartitionId, Pursuit> pursuits_;
  std::map<PartitionId, Steady::time_point> unwanted_since_;
  std::set<VersionId> removing_;

  // Last, and in this order: a light task may pass its work on.
  ThreadPool builders_{"cobble-build", 3};  // For what is not being read yet, or any more.
  ThreadPool heavy_{"cobble-ingest", 3};
  ThreadPool light_{"cobble-follow", 8};
};

}  // namespace cobble
