// Which nodes to ask. It only decides.
#pragma once

#include "catalog/cluster_map.hpp"
#include "cluster/hedging.hpp"

#include <boost/container/small_vector.hpp>

namespace cobble {

/// From best to worst. A partition is read from the best tier that has it.
enum class Tier : std::uint8_t { in_process, near, far, impaired_near, impaired_far, building };

/// A copy that could be asked.
struct Candidate {
  std::size_t node = 0;  ///< Its place in the map, or `in_process_node`.
  Tier tier = Tier::near;
  double cost = 1;
};
inline constexpr std::size_t in_process_node = SIZE_MAX;

using Candidates = boost::container::small_vector<Candidate, 4>;

struct Viewpoint {
  const ClusterMap& map;
  std::string_view zone;
  /// Of the node at this place in the map.
  std::function<Conduct::Standing(std::size_t)> standing;
  Latency hedge_delay{};
};

/// Leaves out the copies that lag, and those of nodes that have too much in flight.
Candidates rank_copies(const Viewpoint& from, std::span<const Copy> copies);

/// The node for each list of candidates, none of which is empty: as few nodes as the tiers allow,
/// and of equals the quickest and least busy. `lot` varies the choice among those.
std::vector<Candidate> choose_nodes(std::span<const Candidates> wanted, std::uint64_t lot);

}  // namespace cobble
