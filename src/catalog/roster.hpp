// The cluster's part of the catalog: its nodes, what they report, and where partitions lie.
#pragma once

#include "catalog/cluster_map.hpp"
#include "catalog/leases.hpp"

#include <functional>

namespace cobble {

struct CopyReport {
  bool ready = false;
  std::uint64_t entry = 0;  ///< The last that it has applied.
  std::uint64_t keys = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t files = 0;

  bool operator==(const CopyReport&) const = default;
};

struct NodeReport {
  WriteToken commit{};  ///< That of its map.
  std::uint64_t lag_ms = 0;
  std::string problem{};  ///< Why it cannot catch up, if it cannot.
  std::map<PartitionId, CopyReport> copies{};

  bool operator==(const NodeReport&) const = default;
};

struct Reports {
  struct Received : NodeReport {
    std::int64_t seen_at = 0;
  };

  std::int64_t now = 0;
  std::map<NodeId, Received> nodes{};

  /// Null if the node has not reported this copy.
  [[nodiscard]] const CopyReport* copy(NodeId node, PartitionId partition) const;
};

/// A node that has not reported for this long is down.
inline constexpr std::int64_t down_after_ms = 3000;

struct NodeIdentity {
  std::string name{};
  std::uint64_t directory = 0;  ///< Tells a node from another that was given its name.
};

using LogEnds = std::map<PartitionId, LogPosition>;

struct MapChange {
  std::map<NodeId, Health> health{};
  std::map<VersionId, Placement> placements{};
};

/// Thread-safe.
class Roster {
 public:
  explicit Roster(Sql& sql) : sql_(sql) {}

  struct Poll {
    ClusterView view{};
    LogEnds ends{};
    bool all_ends = false;
  };
  enum class Ends : std::uint8_t { none, changed, all };
  /// One snapshot. It reads the map only if that is not `last`'s, and then all ends if any.
  Result<Poll> poll(const ClusterView& last, Ends ends);

  /// Has `mark` put the marker in the object store, unless some process has done so.
  Result<void> mark_objects_once(const std::function<Result<void>()>& mark);

  /// Fails with `conflict` if another data directory has the name and is up.
  Result<NodeId> join(const NodeIdentity& identity, std::string_view zone, std::string_view url);
  /// Also renews the leases. It does nothing once the name has passed to another directory.
  Result<void> report(NodeId node, const NodeIdentity& identity, const NodeReport& report,
                      const Leases& leases);
  Result<Reports> reports();

  Result<void> set_draining(std::string_view name, bool draining);
  Result<void> remove(std::string_view name);
  /// Fails with `conflict` unless the map is still `base`.
  Result<void> change(const ClusterMap& base, const MapChange& change, const Fence& fence);

 private:
  Sql& sql_;
};

}  // namespace cobble
