// Which nodes hold which partitions. It only decides.
#pragma once

#include "catalog/cluster_map.hpp"

namespace cobble {

/// For each version that replicas apply, the copies that it should have next: spread over zones
/// first, then evenly over nodes, with as few moves as that allows. A copy that is to go is marked
/// as leaving, and dropped once all that stay are serving. Versions that need no change are left
/// out.
std::map<VersionId, Placement> plan_placements(const ClusterMap& map);

}  // namespace cobble
