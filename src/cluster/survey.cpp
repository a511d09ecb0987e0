#include "cluster/survey.hpp"

#include "base/errors.hpp"

#include <algorithm>

namespace cobble {
namespace {

bool is_readable(const ClusterMap& map, const Copy& copy) {
  const NodeRow* const node = map.node(copy.node);
  return copy.state == CopyState::serving && node != nullptr && node->health == Health::up;
}

std::string state_of(const Copy& copy) {
  if (copy.state == CopyState::building) {
    return "building";
  }
  return copy.state == CopyState::serving ? "serving" : "lagging";
}

std::string state_of(const NodeRow& node, bool holds_any) {
  if (node.health != Health::up) {
    return "down";
  }
  if (node.draining) {
    return holds_any ? "draining" : "drained";
  }
  return "up";
}

}  // namespace

TableInfo describe_table(const ClusterMap& map, const Reports& reports,
                         const PlacedVersion& current) {
  const auto& [version, placement] = current;
  TableInfo info{.name = version.table, .options = version.options, .version = version.number};
  for (std::uint32_t partition = 0; partition < placement.size(); ++partition) {
    CopyReport best;
    bool readable = false;
    for (const Copy& copy : placement[partition]) {
      readable = readable || is_readable(map, copy);
      const CopyReport* const report = reports.copy(copy.node, {version.id, partition});
      best = report != nullptr && report->ready && report->entry >= best.entry ? *report : best;
    }
    info.unavailable_partitions += readable ? 0 : 1;
    info.keys += best.keys;
    info.live_bytes += best.live_bytes;
    info.file_bytes += best.file_bytes;
    info.files += best.files;
  }
  return info;
}

std::vector<NodeInfo> describe_nodes(const ClusterMap& map, const Reports& reports,
                                     const LogEnds& ends) {
  std::map<NodeId, NodeInfo> nodes;
  for (const auto& [version, placement] : map.versions) {
    for (std::uint32_t partition = 0; partition < placement.size(); ++partition) {
      const auto end = ends.find({version.id, partition});
      const std::uint64_t last = end == ends.end() ? 0 : end->second.number;
      for (const Copy& copy : placement[partition]) {
        const CopyReport* const reported = reports.copy(copy.node, {version.id, partition});
        const CopyReport report = reported != nullptr ? *reported : CopyReport();
        NodeInfo& node = nodes[copy.node];
        node.file_bytes += report.file_bytes;
        node.copies.push_back({version.table, version.number, partition, state_of(copy),
                               copy.leaving, last - std::min(last, report.entry)});
      }
    }
  }
  std::vector<NodeInfo> described;
  for (const NodeRow& row : map.nodes) {
    NodeInfo& node = described.emplace_back(std::move(nodes[row.id]));
    node.name = row.name;
    node.zone = row.zone;
    node.url = row.url;
    node.state = state_of(row, !node.copies.empty());
    const auto report = reports.nodes.find(row.id);
    node.lag_ms = report == reports.nodes.end() ? 0 : report->second.lag_ms;
  }
  std::ranges::sort(described, {}, &NodeInfo::name);
  return described;
}

std::vector<std::string> find_problems(const ClusterMap& map, const Reports& reports) {
  std::vector<std::string> problems;
  for (const NodeRow& node : map.nodes) {
    const auto report = reports.nodes.find(node.id);
    if (node.health != Health::up) {
      problems.push_back(fmt::format("node {} is down", node.name));
    } else if (report != reports.nodes.end() && !report->second.problem.empty()) {
      problems.push_back(fmt::format("node {}: {}", node.name, report->second.problem));
    }
  }
  for (const auto& [version, placement] : map.versions) {
    const std::uint32_t wanted = version.options.replication.replicas;
    const auto short_of_copies = std::ranges::count_if(placement, [&](const auto& copies) {
      return std::ranges::count_if(copies, [&](const Copy& copy) {
               return is_readable(map, copy);
             }) < std::ptrdiff_t{wanted};
    });
    if (version.role == Role::current && short_of_copies > 0) {
      problems.push_back(
          fmt::format("table {}: {} of {} partitions have fewer than {} serving copies",
                      version.table, short_of_copies, placement.size(), wanted));
    }
  }
  return problems;
}

std::optional<std::string> find_obstacle(const ClusterMap& map, const Reports& reports,
                                         std::string_view table) {
  std::optional<std::string> idle = "its nodes are not applying it";
  for (const auto& [version, placement] : map.versions_of(table)) {
    for (const std::vector<Copy>& copies : version.awaits_import() ? Placement() : placement) {
      std::optional<std::string> stuck = "no node that holds a partition of it is up";
      for (const Copy& copy : copies) {
        const NodeRow* const node = map.node(copy.node);
        const auto report = reports.nodes.find(copy.node);
        if (node == nullptr || node->health != Health::up || report == reports.nodes.end()) {
          continue;
        }
        if (report->second.problem.empty()) {
          stuck.reset();
          idle = report->second.lag_ms > 0 ? std::nullopt : idle;
        } else if (stuck) {
          stuck = fmt::format("node {}: {}", node->name, report->second.problem);
        }
      }
      if (stuck) {
        return stuck;
      }
    }
  }
  return idle;
}

std::size_t count_unshown(const ClusterMap& map, const Reports& reports,
                          const PlacedVersion& placed, std::span<const LogPosition> ends) {
  std::size_t unshown = 0;
  for (std::uint32_t partition = 0; partition < ends.size(); ++partition) {
    std::size_t readable = 0;
    std::size_t showing = 0;
    for (const Copy& copy : placed.placement[partition]) {
      const CopyReport* const report = reports.copy(copy.node, {placed.version.id, partition});
      if (is_readable(map, copy)) {
        readable += 1;
        showing += report != nullptr && report->entry >= ends[partition].number ? 1 : 0;
      }
    }
    unshown += showing == 0 || showing < readable ? 1 : 0;
  }
  return unshown;
}

}  // namespace cobble
