// What a cluster's map and its nodes' reports say about it. None of this does any I/O.
#pragma once

#include <cobble/status.hpp>

#include "catalog/roster.hpp"

namespace cobble {

/// Its figures are those of each partition's most advanced copy.
TableInfo describe_table(const ClusterMap& map, const Reports& reports,
                         const PlacedVersion& current);
std::vector<NodeInfo> describe_nodes(const ClusterMap& map, const Reports& reports,
                                     const LogEnds& ends);
/// Nodes that cannot catch up, and tables that lack copies.
std::vector<std::string> find_problems(const ClusterMap& map, const Reports& reports);

/// Why the table's copies are not catching up. Nothing if some are at work, and none is missing.
std::optional<std::string> find_obstacle(const ClusterMap& map, const Reports& reports,
                                         std::string_view table);

/// How many of the version's partitions could still be read without the entries up to `ends`,
/// or could not be read at all.
std::size_t count_unshown(const ClusterMap& map, const Reports& reports,
                          const PlacedVersion& placed, std::span<const LogPosition> ends);

}  // namespace cobble
