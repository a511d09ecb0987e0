// A process of a cluster: a node, a whole replica of some tables, or with no data a router.
#pragma once

#include "api/catalog_backend.hpp"
#include "cluster/node_duties.hpp"
#include "cluster/router.hpp"

namespace cobble {

class ClusterBackend final : public CatalogBackend {
 public:
  static Result<std::shared_ptr<ClusterBackend>> open(const StoreOptions& options,
                                                      const Environment& environment);
  /// What a process knows when it starts.
  struct Arrival {
    std::unique_ptr<Lookout> lookout{};
    ClusterView view{};
    std::optional<Error> catalog_failure{};
    std::optional<NodeIdentity> node{};
    WriteToken saved_commit{};
  };
  ClusterBackend(Foundation foundation, Arrival arrival);
  ~ClusterBackend() override;

  void read(const Query& query, ReadCallback done) override;
  Result<Values> read(const Query& query) override;

  Result<void> advertise(std::string_view url) override;
  Result<void> place_table(std::string_view table, const Replication& replication) override;
  Result<void> change_node(std::string_view name, NodeChange change) override;
  Result<std::string> cluster_map(std::uint64_t known) override;

  Result<std::shared_ptr<const StateRows>> published_state(std::string_view table) override;
  Result<void> await_readers(const std::string& table) override;

  // cluster_reports.cpp
  Result<TableOptions> table_options(std::string_view table) override;
  std::optional<TableOptions> known_table_options(std::string_view table) override;
  Result<TableInfo> table_info(std::string_view table) override;
  Result<std::vector<TableInfo>> tables() override;
  Result<Status> status() override;
  bool ready() override;
  Result<VerifyReport> verify(Scope scope) override;
  Result<void> compact_table(std::string_view table, Scope scope) override;

 private:
  Result<void> check_reachable() override;
  Result<void> show_write(const std::string& table, std::span<const BatchObject> files) override;
  Result<WriteToken> show(const std::string& table, Urgency urgency) override;

  std::optional<Neighbour> neighbour(const std::optional<NodeIdentity>& node);
  Result<ClusterView> look();
  Result<ClusterView> poll_catalog();
  Result<void> await_replica();
  /// Calls `is_done` with ever newer maps and reports, until it is or the cluster is stuck.
  Result<void> await(std::string_view table,
                     const std::function<Result<bool>(const Sighting&, const Reports&)>& is_done);
  /// Null if the catalog answered lately.
  std::optional<Error> catalog_failure();
  /// The freshest to be had: those from before an outage, if need be.
  std::pair<std::shared_ptr<const Sighting>, Reports> survey();
  /// What `call` gives for each node that is up.
  Result<void> each_node(const std::function<Result<void>(const NodeRow&, RemoteNode&)>& call,
                         unsigned at_once);

  Roster roster_{truth_.catalog.sql()};
  std::unique_ptr<Lookout> lookout_;
  std::optional<NodeDuties> duties_;
  std::optional<Member> member_;
  Router router_;
  Counter served_bytes_;
  std::atomic<bool> advertised_ = false;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> replica_is_fresh_ = true;

  // The lookout's thread's.
  ClusterView polled_;
  Instant all_ends_at_{};
  Instant servers_asked_at_{};
  Instant missed_since_ = Instant::max();
  ClusterView saved_;
  WriteToken saved_commit_;  // By the last process, until the first poll.
  bool set_up_;

  std::mutex mutex_;  // Guards all below.
  std::optional<Error> catalog_failure_;
  Instant polled_at_ = std::chrono::steady_clock::now();
  std::string restore_notice_;
  Reports reports_;
};

}  // namespace cobble
