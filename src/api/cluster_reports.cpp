// What a process says about its cluster, and the jobs that it has every node do.
#include "api/cluster_backend.hpp"
#include "base/errors.hpp"
#include "base/task_group.hpp"
#include "cluster/placement.hpp"
#include "cluster/survey.hpp"
#include "wire/client_side.hpp"

#include <algorithm>

namespace cobble {
namespace {

TableInfo info_on(const ClusterMap& map, const Reports& reports, const PlacedVersion& current) {
  TableInfo info = describe_table(map, reports, current);
  for (const PlacedVersion& other : map.versions_of(current.version.table)) {
    note_other_version(info, other.version);
  }
  return info;
}

std::vector<TableInfo> tables_of(const ClusterMap& map, const Reports& reports) {
  std::vector<TableInfo> all;
  for (const PlacedVersion& placed : map.versions) {
    if (placed.version.role == Role::current) {
      all.push_back(info_on(map, reports, placed));
    }
  }
  return all;
}

}  // namespace

std::pair<std::shared_ptr<const Sighting>, Reports> ClusterBackend::survey() {
  const bool reachable = !catalog_failure();
  auto sighting = reachable ? lookout_->fresh() : lookout_->current();
  auto reports = reachable && !catalog_failure() ? roster_.reports() : Error{};
  const std::lock_guard lock(mutex_);
  if (reports) {
    reports_ = std::move(*reports);
  }
  return {std::move(sighting), reports_};
}

Result<TableOptions> ClusterBackend::table_options(std::string_view table) {
  auto sighting = lookout_->current();
  if (!sighting->map->find(table) && !catalog_failure()) {
    sighting = lookout_->fresh();
  }
  COBBLE_ASSIGN(const PlacedVersion* const current, sighting->map->find(table));
  return current->version.options;
}

std::optional<TableOptions> ClusterBackend::known_table_options(std::string_view table) {
  const auto sighting = lookout_->current();
  const auto current = sighting->map->find(table);
  return current ? std::optional((*current)->version.options) : std::nullopt;
}

Result<TableInfo> ClusterBackend::table_info(std::string_view table) {
  const auto [sighting, reports] = survey();
  COBBLE_ASSIGN(const PlacedVersion* const current, sighting->map->find(table));
  return info_on(*sighting->map, reports, *current);
}

Result<std::vector<TableInfo>> ClusterBackend::tables() {
  const auto [sighting, reports] = survey();
  return tables_of(*sighting->map, reports);
}

bool ClusterBackend::ready() {
  if (ready_ || !member_) {
    return true;
  }
  const auto sighting = lookout_->current();
  const ClusterMap& map = *sighting->map;
  if (catalog_failure()) {
    return true;  // It has all that it can have.
  }
  // A node that has just joined has caught up with nothing, until it is given its share.
  const auto awaits_share = [&] {
    const auto own = std::ranges::find(map.nodes, duties_->name(), &NodeRow::name);
    if (own == map.nodes.end() || own->health != Health::up) {
      return true;
    }
    return !plan_placements(map).empty();
  };
  if (duties_ && (!advertised_ || awaits_share())) {
    return false;
  }
  return ready_ = member_->caught_up();
}

Result<Status> ClusterBackend::status() {
  const auto [sighting, reports] = survey();
  const ClusterMap& map = *sighting->map;
  Status status = common_status(!catalog_failure());
  status.role = member_ ? "replica" : "router";
  status.ready = ready();
  status.tables = tables_of(map, reports);
  const auto failure = catalog_failure();
  const auto poll = failure ? *failure : roster_.poll(*sighting, Roster::Ends::all);
  status.nodes = describe_nodes(map, reports, poll ? poll->ends : LogEnds());
  std::ranges::move(router_.metrics(), std::back_inserter(status.metrics));
  status.metrics.push_back({"cobble_catalog_reachable", "1 if the catalog answers.",
                            Metric::Kind::gauge, failure ? 0U : 1U});
  if (member_) {
    status.metrics.push_back({"cobble_lag_milliseconds",
                              "How long the oldest write that is yet to be applied has waited.",
                              Metric::Kind::gauge,
                              static_cast<std::uint64_t>(member_->lag().count())});
    status.metrics.push_back({"cobble_served_bytes_total", "Bytes of values sent to routers.",
                              Metric::Kind::counter, served_bytes_.value()});
  }
  if (duties_) {
    status.role = "node";
    status.node = duties_->name();
  }
  if (failure) {
    status.problems.push_back(failure->within("the catalog cannot be reached").message);
  } else if (duties_) {
    std::ranges::move(duties_->problems(), std::back_inserter(status.problems));
  } else if (const auto problem = member_ ? member_->report().problem : ""; !problem.empty()) {
    status.problems.push_back(problem);
  }
  std::ranges::move(find_problems(map, reports), std::back_inserter(status.problems));
  if (const std::lock_guard lock(mutex_); !restore_notice_.empty()) {
    status.problems.push_back(restore_notice_);
  }
  return status;
}

Result<void> ClusterBackend::each_node(
    const std::function<Result<void>(const NodeRow&, RemoteNode&)>& call, unsigned at_once) {
  COBBLE_TRY(check_reachable());
  const auto sighting = lookout_->fresh();
  const std::vector<NodeRow>& nodes = sighting->map->nodes;
  return TaskGroup("cobble-ask", at_once).for_each(nodes.size(), [&](std::size_t index) {
    const auto& remote = sighting->peers[index]->remote;
    if (nodes[index].health != Health::up) {
      return Result<void>();
    }
    const Result<void> outcome = remote ? call(nodes[index], **remote) : remote.error();
    return outcome ? outcome : outcome.error().within("node " + nodes[index].name);
  });
}

Result<VerifyReport> ClusterBackend::verify(Scope scope) {
  if (scope == Scope::this_node) {
    return foundation_.local ? foundation_.local->verify() : VerifyReport();
  }
  COBBLE_ASSIGN(VerifyReport all, duties_ ? VerifyReport() : verify(Scope::this_node));
  std::mutex adding;
  const auto ask = [&](const NodeRow& node, RemoteNode& remote) -> Result<void> {
    COBBLE_ASSIGN(const std::string reply,
                  remote.call({"POST", "/node/verify", CallKind::long_job}));
    COBBLE_ASSIGN(const auto report, protocol::parse_report<VerifyReport>(reply));
    const std::lock_guard lock(adding);
    all.files += report.files;
    all.records += report.records;
    all.bytes += report.bytes;
    for (const std::string& finding : report.damage) {
      all.damage.push_back(fmt::format("node {}: {}", node.name, finding));
    }
    return {};
  };
  COBBLE_TRY(each_node(ask, 16));
  for (const TableInfo& table : tables_of(*lookout_->current()->map, {})) {
    if (table.unavailable_partitions > 0) {
      all.damage.push_back(fmt::format("table {}: {} partitions have no copy that could be checked",
                                       table.name, table.unavailable_partitions));
    }
  }
  all.damage.resize(std::min<std::size_t>(all.damage.size(), 1000));
  return all;
}

Result<void> ClusterBackend::compact_table(std::string_view table, Scope scope) {
  COBBLE_TRY(table_options(table));
  if (scope == Scope::this_node) {
    return duties_ ? foundation_.local->compactor.compact_thoroughly(table) : Result<void>();
  }
  const auto ask = [&](const NodeRow&, RemoteNode& remote) -> Result<void> {
    COBBLE_TRY(
        remote.call({"POST", fmt::format("/node/tables/{}/compact", table), CallKind::long_job}));
    return {};
  };
  COBBLE_TRY(each_node(ask, 1));
  COBBLE_TRY(show(std::string(table), Urgency::where_possible));
  return {};
}

}  // namespace cobble
