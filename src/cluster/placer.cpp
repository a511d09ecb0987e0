#include "cluster/placer.hpp"

#include "cluster/placement.hpp"

#include <algorithm>

namespace cobble {
namespace {

bool is_up(const ClusterMap& map, NodeId node) {
  return map.node(node) != nullptr && map.node(node)->health == Health::up;
}

/// Every partition is served by most of its copies, or by all that are up.
bool is_widely_held(const ClusterMap& map, const PlacedVersion& placed) {
  const std::ptrdiff_t majority = (placed.version.options.replication.replicas / 2) + 1;
  return std::ranges::all_of(placed.placement, [&](const std::vector<Copy>& copies) {
    std::ptrdiff_t up = 0;
    std::ptrdiff_t serving = 0;
    for (const Copy& copy : copies) {
      up += is_up(map, copy.node) && !copy.leaving ? 1 : 0;
      serving += is_up(map, copy.node) && copy.state == CopyState::serving ? 1 : 0;
    }
    return serving > 0 && serving >= std::min(majority, up);
  });
}

}  // namespace

Health Placer::health_of(const NodeRow& node, const Reports& reports,
                         std::int64_t watching_since) const {
  const auto report = reports.nodes.find(node.id);
  const std::int64_t seen_at = report == reports.nodes.end() ? 0 : report->second.seen_at;
  if (reports.now - seen_at <= down_after_ms) {
    return Health::up;
  }
  const std::int64_t silence = reports.now - std::max(seen_at, watching_since);
  if (silence <= down_after_ms) {
    return node.health;
  }
  return silence > limits_.replace_after.count() ? Health::lost
                                                 : std::max(node.health, Health::down);
}

void Placer::judge(const ClusterMap& map, PartitionId partition, std::vector<Copy>& copies,
                   const Reports& reports, Chases& chases) const {
  std::uint64_t best = 0;
  for (const Copy& copy : copies) {
    const CopyReport* const report = reports.copy(copy.node, partition);
    if (report != nullptr && report->ready && is_up(map, copy.node)) {
      best = std::max(best, report->entry);
    }
  }
  for (Copy& copy : copies) {
    const CopyReport* const report = reports.copy(copy.node, partition);
    if (report == nullptr || !report->ready) {
      copy.state = CopyState::building;
      continue;
    }
    if (report->entry >= best) {
      copy.state = CopyState::serving;
      continue;
    }
    const auto earlier = chases_.find({copy.node, partition});
    Chase chase = earlier == chases_.end() ? Chase{reports.now, best} : earlier->second;
    const bool overdue = reports.now - chase.since > limits_.max_lag.count();
    if (overdue) {
      copy.state = CopyState::lagging;
    } else if (report->entry >= chase.goal) {
      copy.state = CopyState::serving;
    }
    chases[{copy.node, partition}] = report->entry >= chase.goal ? Chase{reports.now, best} : chase;
  }
}

MapChange Placer::review(const ClusterMap& map, const Reports& reports,
                         std::int64_t watching_since) {
  MapChange change;
  ClusterMap next{.nodes = map.nodes, .versions = map.versions};
  for (NodeRow& node : next.nodes) {
    if (const Health health = health_of(node, reports, watching_since); health != node.health) {
      change.health[node.id] = node.health = health;
    }
  }
  Chases chases;
  for (auto& [version, placement] : next.versions) {
    for (std::uint32_t partition = 0; partition < placement.size(); ++partition) {
      judge(next, {version.id, partition}, placement[partition], reports, chases);
    }
  }
  chases_ = std::move(chases);
  change.placements = plan_placements(next);
  for (std::size_t index = 0; index < next.versions.size(); ++index) {
    auto& [version, placement] = next.versions[index];
    if (placement != map.versions[index].placement) {
      change.placements.try_emplace(version.id, std::move(placement));
    }
  }
  return change;
}

Result<bool> Placer::step(Catalog& catalog, const ClusterMap& map, const Fence& fence) {
  Roster roster(catalog.sql());
  COBBLE_ASSIGN(const Reports reports, roster.reports());
  const MapChange change = review(map, reports, fence.acquired_at);
  bool changed = !change.health.empty() || !change.placements.empty();
  if (changed) {
    COBBLE_TRY(roster.change(map, change, fence));
  }
  for (const PlacedVersion& placed : map.versions) {
    if (placed.version.role == Role::loaded && is_widely_held(map, placed)) {
      COBBLE_TRY(catalog.switch_to(placed.version, fence));
      changed = true;
    }
  }
  return changed;
}

}  // namespace cobble
