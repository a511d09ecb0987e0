// What a node does for its cluster besides serving: it reports, and takes the duties that no other
// node has.
#pragma once

#include <cobble/store.hpp>

#include "cluster/lookout.hpp"
#include "cluster/member.hpp"
#include "cluster/placer.hpp"

namespace cobble {

/// Thread-safe.
class NodeDuties {
 public:
  NodeDuties(Truth truth, Leases& leases, Lookout& lookout, NodeIdentity identity,
             const StoreOptions& options);

  /// Joins now if the catalog is there, and otherwise once it is. Call it once.
  Result<void> start(Member& member, std::string url, bool catalog_is_there);
  /// Gives up the duties, so that no other node has to wait for their leases to run out.
  void hand_over();
  void stop();

  void report_soon() { reporting_.wake(); }
  [[nodiscard]] const std::string& name() const { return identity_.name; }
  std::vector<std::string> problems();

 private:
  Result<void> join();
  Result<void> report(Member& member);
  std::chrono::milliseconds place();
  Result<void> clear_away();
  void note(std::string_view duty, const Result<void>& outcome);

  Truth truth_;
  Leases& leases_;
  Lookout& lookout_;
  const NodeIdentity identity_;
  const std::string zone_;
  const std::chrono::milliseconds grace_;
  std::string url_;
  std::optional<NodeId> id_;
  bool was_draining_ = false;  // Then a removal was meant, and it does not join again.
  Placer placer_;
  Time next_orphan_search_{};

  std::mutex mutex_;  // Guards the problems.
  std::map<std::string_view, std::string> problems_;

  Ticker reporting_;
  Ticker placing_;
  Ticker collecting_;
};

}  // namespace cobble
