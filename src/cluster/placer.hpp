// The duty of keeping the map true: which nodes are up, which copies can be read, where partitions
// should lie, and when a new version takes over.
#pragma once

#include "catalog/catalog.hpp"
#include "catalog/roster.hpp"

namespace cobble {

struct PlacerLimits {
  std::chrono::milliseconds replace_after{};
  std::chrono::milliseconds max_lag{};
};

/// One thread at a time.
class Placer {
 public:
  explicit Placer(PlacerLimits limits) : limits_(limits) {}

  /// Decides what should change. Silence before `watching_since` is not held against a node, since
  /// the catalog itself may have been away.
  MapChange review(const ClusterMap& map, const Reports& reports, std::int64_t watching_since);

  /// Makes those changes, and switches to the loaded versions that enough copies hold.
  /// True if it changed anything.
  Result<bool> step(Catalog& catalog, const ClusterMap& map, const Fence& fence);

 private:
  /// Since when a copy has been short of what the best one had then.
  struct Chase {
    std::int64_t since = 0;
    std::uint64_t goal = 0;
  };
  using Chases = std::map<std::pair<NodeId, PartitionId>, Chase>;

  [[nodiscard]] Health health_of(const NodeRow& node, const Reports& reports,
                                 std::int64_t watching_since) const;
  void judge(const ClusterMap& map, PartitionId partition, std::vector<Copy>& copies,
             const Reports& reports, Chases& chases) const;

  PlacerLimits limits_;
  Chases chases_;
};

}  // namespace cobble
