#include "cluster/placement.hpp"

#include "base/bytes.hpp"
#include "base/hash.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace cobble {
namespace {

/// Nodes go by their place in the map.
using NodeIndex = std::size_t;

class Planner {
 public:
  /// `total_load` counts the copies of every version, and is kept up to date.
  Planner(const ClusterMap& map, const PlacedVersion& placed, std::vector<std::size_t>& total_load)
      : map_(map),
        current_(placed.placement),
        replication_(placed.version.options.replication),
        total_load_(total_load),
        targets_(current_.size()),
        held_(map.nodes.size()) {
    std::map<std::string_view, std::size_t> zone_numbers;
    for (NodeIndex node = 0; node < map.nodes.size(); ++node) {
      zones_.push_back(
          zone_numbers.emplace(map.nodes[node].zone, zone_numbers.size()).first->second);
      if (may_keep(node) && map.nodes[node].health == Health::up) {
        takers_.push_back(node);
      }
    }
  }

  Placement run() {
    for (std::uint32_t partition = 0; partition < current_.size(); ++partition) {
      for (const Copy& copy : current_[partition]) {
        if (const auto node = index_of(copy.node); node && !copy.leaving) {
          total_load_[*node] -= 1;
          if (may_keep(*node)) {
            add(partition, *node);
          }
        }
      }
    }
    for (std::uint32_t partition = 0; partition < current_.size(); ++partition) {
      settle(partition);
    }
    while (move_one()) {
    }
    Placement next;
    for (std::uint32_t partition = 0; partition < current_.size(); ++partition) {
      next.push_back(copies_of(partition));
    }
    return next;
  }

 private:
  [[nodiscard]] std::optional<NodeIndex> index_of(NodeId id) const {
    const NodeRow* const row = map_.node(id);
    return row == nullptr ? std::nullopt : std::optional<NodeIndex>(row - map_.nodes.data());
  }

  [[nodiscard]] bool is_allowed(NodeIndex node) const {
    const auto& pins = replication_.nodes;
    return pins.empty() || std::ranges::contains(pins, map_.nodes[node].name);
  }

  [[nodiscard]] bool may_keep(NodeIndex node) const {
    return is_allowed(node) && !map_.nodes[node].draining &&
           map_.nodes[node].health != Health::lost;
  }

  [[nodiscard]] bool is_target(std::uint32_t partition, NodeIndex node) const {
    return std::ranges::contains(targets_[partition], node);
  }

  [[nodiscard]] bool has_data(std::uint32_t partition, NodeIndex node) const {
    return std::ranges::any_of(current_[partition], [&](const Copy& copy) {
      return copy.node == map_.nodes[node].id && copy.state != CopyState::building;
    });
  }

  /// The partition's targets in the node's zone.
  [[nodiscard]] std::ptrdiff_t crowding(std::uint32_t partition, NodeIndex node) const {
    return std::ranges::count(targets_[partition], zones_[node],
                              [this](NodeIndex target) { return zones_[target]; });
  }

  /// Breaks ties differently for each partition, so that a lost node's load falls on many.
  [[nodiscard]] std::uint64_t lot(std::uint32_t partition, NodeIndex node) const {
    std::string id;
    put_fixed(id, static_cast<std::uint32_t>(map_.nodes[node].id));
    return seeded_hash(id, partition);
  }

  void add(std::uint32_t partition, NodeIndex node) {
    targets_[partition].push_back(node);
    held_[node].push_back(partition);
    total_load_[node] += 1;
  }

  void drop(std::uint32_t partition, NodeIndex node) {
    std::erase(targets_[partition], node);
    std::erase(held_[node], partition);
    total_load_[node] -= 1;
  }

  [[nodiscard]] std::optional<NodeIndex> best_addition(std::uint32_t partition) const {
    std::optional<
        std::tuple<std::ptrdiff_t, bool, std::size_t, std::size_t, std::uint64_t, NodeIndex>>
        best;
    for (const NodeIndex node : takers_) {
      const std::tuple merit(crowding(partition, node), !has_data(partition, node),
                             held_[node].size(), total_load_[node], lot(partition, node), node);
      if (!is_target(partition, node) && (!best || merit < *best)) {
        best = merit;
      }
    }
    return best ? std::optional(std::get<5>(*best)) : std::nullopt;
  }

  [[nodiscard]] NodeIndex worst_target(std::uint32_t partition) const {
    return std::ranges::max(targets_[partition], {}, [&](NodeIndex node) {
      return std::tuple(crowding(partition, node), !has_data(partition, node), held_[node].size());
    });
  }

  /// Gives the partition the right number of targets, in as many zones as there are.
  void settle(std::uint32_t partition) {
    while (targets_[partition].size() > replication_.replicas) {
      drop(partition, worst_target(partition));
    }
    while (true) {
      const bool full = targets_[partition].size() == replication_.replicas;
      const std::ptrdiff_t worst = full ? crowding(partition, worst_target(partition)) : 0;
      const bool one_zone = std::ranges::count(zones_, 0) == std::ssize(zones_);
      const auto added = full && (worst == 1 || one_zone) ? std::nullopt : best_addition(partition);
      if (!added || (full && crowding(partition, *added) + 1 >= worst)) {
        return;
      }
      if (full) {
        drop(partition, worst_target(partition));
      }
      add(partition, *added);
    }
  }

  /// Moves a copy from a fuller node to an emptier one, if any can go without harm to its zones.
  bool move_one() {
    std::ranges::sort(takers_, {}, [this](NodeIndex node) {
      return std::tuple(held_[node].size(), total_load_[node], node);
    });
    for (const NodeIndex to : takers_) {
      for (auto from = takers_.rbegin();
           from != takers_.rend() && held_[*from].size() >= held_[to].size() + 2; ++from) {
        if (const auto partition = movable(*from, to)) {
          drop(*partition, *from);
          add(*partition, to);
          return true;
        }
      }
    }
    return false;
  }

  /// Best is one that has yet to be built, since moving it costs nothing.
  [[nodiscard]] std::optional<std::uint32_t> movable(NodeIndex from, NodeIndex to) const {
    std::optional<std::tuple<bool, bool, std::uint64_t, std::uint32_t>> best;
    for (const std::uint32_t partition : held_[from]) {
      if (!is_target(partition, to) &&
          (zones_[from] == zones_[to] || crowding(partition, to) < crowding(partition, from))) {
        const std::tuple merit(has_data(partition, from), !has_data(partition, to),
                               lot(partition, to), partition);
        best = best ? std::min(*best, merit) : merit;
      }
    }
    return best ? std::optional(std::get<3>(*best)) : std::nullopt;
  }

  /// With too few other nodes, those that are draining or lost keep their copies.
  void keep_stand_ins(std::uint32_t partition) {
    for (const Health health : {Health::up, Health::down, Health::lost}) {
      for (const Copy& copy : current_[partition]) {
        const auto node = index_of(copy.node);
        if (node && map_.nodes[*node].health == health && !is_target(partition, *node) &&
            targets_[partition].size() < replication_.replicas &&
            (is_allowed(*node) || targets_[partition].empty())) {
          add(partition, *node);
        }
      }
    }
  }

  std::vector<Copy> copies_of(std::uint32_t partition) {
    keep_stand_ins(partition);
    std::vector<Copy> copies = current_[partition];
    std::erase_if(copies, [this](const Copy& copy) { return !index_of(copy.node); });
    for (const NodeIndex node : targets_[partition]) {
      if (!std::ranges::contains(copies, map_.nodes[node].id, &Copy::node)) {
        copies.push_back({.node = map_.nodes[node].id});
      }
    }
    bool replaced = true;
    for (Copy& copy : copies) {
      copy.leaving = !is_target(partition, *index_of(copy.node));
      replaced = replaced && (copy.leaving || (copy.state == CopyState::serving &&
                                               map_.node(copy.node)->health == Health::up));
    }
    std::erase_if(copies, [&](const Copy& copy) {
      return copy.leaving && (replaced || copy.state == CopyState::building);
    });
    return copies;
  }

  const ClusterMap& map_;
  const Placement& current_;
  const Replication& replication_;
  std::vector<std::size_t>& total_load_;
  std::vector<std::size_t> zones_;
  std::vector<NodeIndex> takers_;                 // The nodes that may be given a copy.
  std::vector<std::vector<NodeIndex>> targets_;   // By partition.
  std::vector<std::vector<std::uint32_t>> held_;  // The same, by node.
};

}  // namespace

std::map<VersionId, Placement> plan_placements(const ClusterMap& map) {
  std::vector<std::size_t> total_load(map.nodes.size());
  for (const PlacedVersion& placed : map.versions) {
    for (const std::vector<Copy>& copies : placed.placement) {
      for (const Copy& copy : copies) {
        if (const NodeRow* const row = map.node(copy.node); row != nullptr && !copy.leaving) {
          total_load[row - map.nodes.data()] += 1;
        }
      }
    }
  }
  std::map<VersionId, Placement> changed;
  for (const PlacedVersion& placed : map.versions) {
    if (!placed.version.awaits_import()) {
      if (Placement next = Planner(map, placed, total_load).run(); next != placed.placement) {
        changed.emplace(placed.version.id, std::move(next));
      }
    }
  }
  return changed;
}

}  // namespace cobble
