// Keeps a process's view of its cluster current, with a connection pool for each node.
#pragma once

#include "catalog/cluster_map.hpp"
#include "cluster/hedging.hpp"
#include "cluster/remote_node.hpp"

namespace cobble {

struct Peer {
  std::string url;
  Result<std::unique_ptr<RemoteNode>> remote;
  Conduct conduct{};
};

struct Sighting : ClusterView {
  std::vector<std::shared_ptr<Peer>> peers{};  ///< One for each of the map's nodes.
};

/// Thread-safe.
class Lookout {
 public:
  using Fetch = std::function<Result<ClusterView>()>;

  /// `access` says how to reach a node, but for its URL.
  Lookout(ClientOptions access, std::vector<std::string> seeds);

  /// From here on, `fetch` is called this often, and on request.
  void start(const ClusterView& first, Fetch fetch, std::chrono::milliseconds period);
  void stop();

  /// Null before the start.
  std::shared_ptr<const Sighting> current();
  /// Has the view fetched at once. It is `answered` when a fetch that began later has ended.
  std::uint64_t request();
  [[nodiscard]] bool answered(std::uint64_t request) const { return ended_ >= request; }
  /// Waits a few seconds at most for that.
  std::shared_ptr<const Sighting> fresh();

  /// A `Fetch` from the seeds and the nodes. It stays with one for as long as that is current.
  Result<ClusterView> ask_servers();

 private:
  void adopt(const ClusterView& view);

  const ClientOptions access_;
  const std::vector<std::string> seeds_;
  const std::shared_ptr<const TlsTrust> trust_;
  // Only one thread at a time asks.
  std::unique_ptr<RemoteNode> informant_;
  std::size_t informants_tried_ = 0;
  Instant informed_at_{};

  std::atomic<std::uint64_t> begun_ = 0;
  std::atomic<std::uint64_t> ended_ = 0;
  std::mutex mutex_;  // Guards the sighting.
  std::condition_variable fetched_;
  std::shared_ptr<const Sighting> sighting_;
  Ticker ticker_;
};

}  // namespace cobble
