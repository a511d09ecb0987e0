// All that a read needs from a cluster's catalog. Every process keeps a copy, and a node keeps it
// on disk, so that reads go on without the catalog.
#pragma once

#include <cobble/query.hpp>
#include <cobble/result.hpp>

#include "catalog/rows.hpp"
#include "catalog/state.hpp"

#include <memory>

namespace cobble {

enum class NodeId : std::uint32_t {};

/// The numbers of these two are stored.
enum class Health : std::uint8_t {
  up = 0,
  down = 1,  ///< It keeps its partitions, and gets no more.
  lost = 2,  ///< Down for so long that others take its partitions.
};
enum class CopyState : std::uint8_t { building = 0, serving = 1, lagging = 2 };

struct NodeRow {
  NodeId id{};
  std::string name{};
  std::string zone{};
  std::string url{};
  bool draining = false;
  Health health = Health::up;

  bool operator==(const NodeRow&) const = default;
};

struct Copy {
  NodeId node{};
  CopyState state = CopyState::building;
  bool leaving = false;  ///< It goes once those that stay are all serving.

  bool operator==(const Copy&) const = default;
};

/// The copies of each partition.
using Placement = std::vector<std::vector<Copy>>;

struct PlacedVersion {
  Version version{};
  Placement placement{};  ///< Always one list for each partition.
};

struct ClusterMap {
  std::uint64_t id = 0;  ///< Random, and new after each change.
  std::string store_id{};
  std::vector<NodeRow> nodes{};           ///< By id.
  std::vector<PlacedVersion> versions{};  ///< By table.
  std::map<std::string, StateRows, std::less<>> published{};

  /// Null if there is none.
  [[nodiscard]] const NodeRow* node(NodeId wanted) const;
  [[nodiscard]] std::span<const PlacedVersion> versions_of(std::string_view table) const;
  /// The current version, or the one with this number.
  Result<const PlacedVersion*> find(std::string_view table,
                                    std::optional<std::uint64_t> number = {}) const;
};

/// A map, and when it was last known to be current.
struct ClusterView {
  std::shared_ptr<const ClusterMap> map{};
  WriteToken commit{};     ///< The last at that time.
  std::int64_t as_of = 0;  ///< By the catalog's clock, which a restore does not turn back.
};

std::string encode_placement(const Placement& placement);
Result<Placement> decode_placement(std::string_view bytes, std::uint32_t partitions);

/// Leaves out the map if its id is `known`.
std::string encode_view(const ClusterView& view, std::uint64_t known = 0);
/// `known` takes the place of a map that was left out.
Result<ClusterView> decode_view(std::string_view bytes, std::shared_ptr<const ClusterMap> known);

}  // namespace cobble
