#include "catalog/cluster_map.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/hash.hpp"
#include "types/options_json.hpp"
#include "types/table_rules.hpp"

#include <algorithm>

namespace cobble {
namespace {

constexpr std::string_view view_magic = "COBBLMAP";
constexpr std::uint64_t view_format = 1;
constexpr std::uint8_t leaving_flag = 0x80;

Error damaged_map() { return fail(ErrorCode::corrupt, "the cluster's map is damaged"); }

std::string_view table_of(const PlacedVersion& placed) { return placed.version.table; }

void encode_map(std::string& out, const ClusterMap& map) {
  put_sized(out, map.store_id);
  put_varint(out, map.nodes.size());
  for (const NodeRow& node : map.nodes) {
    put_fixed(out, static_cast<std::uint32_t>(node.id));
    put_sized(out, node.name);
    put_sized(out, node.zone);
    put_sized(out, node.url);
    put_varint(out, node.draining ? 1 : 0);
    put_fixed(out, static_cast<std::uint8_t>(node.health));
  }
  put_varint(out, map.versions.size());
  for (const auto& [version, placement] : map.versions) {
    put_fixed(out, static_cast<std::uint64_t>(version.id));
    put_sized(out, version.table);
    put_varint(out, version.number);
    put_fixed(out, static_cast<std::uint8_t>(version.role));
    put_sized(out, options_to_json(version.options));
    put_sized(out, encode_placement(placement));
  }
  for (const auto& [table, rows] : map.published) {
    for (const auto& [name, value] : rows) {
      put_sized(out, table);
      put_sized(out, name);
      put_sized(out, value);
    }
  }
}

Result<void> decode_map(ByteReader& in, ClusterMap& map) {
  map.store_id = in.sized();
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    map.nodes.push_back({.id = NodeId{in.fixed<std::uint32_t>()},
                         .name = std::string(in.sized()),
                         .zone = std::string(in.sized()),
                         .url = std::string(in.sized()),
                         .draining = in.varint() != 0,
                         .health = Health{in.fixed<std::uint8_t>()}});
  }
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    auto& [version, placement] = map.versions.emplace_back();
    version.id = VersionId{in.fixed<std::uint64_t>()};
    version.table = in.sized();
    version.number = in.varint();
    version.role = Role{in.fixed<std::uint8_t>()};
    COBBLE_ASSIGN(version.options, options_from_json(in.sized()));
    COBBLE_ASSIGN(placement, decode_placement(in.sized(), version.options.partitions));
  }
  while (!in.rest().empty()) {
    StateRows& rows = map.published[std::string(in.sized())];
    std::string& value = rows[std::string(in.sized())];
    value = in.sized();
  }
  return in.ok() ? Result<void>() : damaged_map();
}

}  // namespace

const NodeRow* ClusterMap::node(NodeId wanted) const {
  const auto found = std::ranges::lower_bound(nodes, wanted, {}, &NodeRow::id);
  return found != nodes.end() && found->id == wanted ? &*found : nullptr;
}

std::span<const PlacedVersion> ClusterMap::versions_of(std::string_view table) const {
  return std::ranges::equal_range(versions, table, {}, table_of);
}

Result<const PlacedVersion*> ClusterMap::find(std::string_view table,
                                              std::optional<std::uint64_t> number) const {
  const auto kept = versions_of(table);
  for (const PlacedVersion& placed : kept) {
    const Version& version = placed.version;
    if (number ? version.number == *number && !version.awaits_import()
               : version.role == Role::current) {
      return &placed;
    }
  }
  if (kept.empty() || !number) {
    return table_not_found(table);
  }
  return fail(ErrorCode::conflict, "table {} does not keep a version {}", quote(table), *number);
}

std::string encode_placement(const Placement& placement) {
  std::string out;
  for (const std::vector<Copy>& copies : placement) {
    put_varint(out, copies.size());
    for (const Copy& copy : copies) {
      put_fixed(out, static_cast<std::uint32_t>(copy.node));
      put_fixed(out, static_cast<std::uint8_t>(static_cast<std::uint8_t>(copy.state) |
                                               (copy.leaving ? leaving_flag : 0)));
    }
  }
  return out;
}

Result<Placement> decode_placement(std::string_view bytes, std::uint32_t partitions) {
  Placement placement(partitions);
  if (bytes.empty() && partitions > 0) {
    return placement;
  }
  ByteReader in(bytes);
  for (std::vector<Copy>& copies : placement) {
    for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
      const NodeId node{in.fixed<std::uint32_t>()};
      const auto flags = in.fixed<std::uint8_t>();
      copies.push_back(
          {node, static_cast<CopyState>(flags & ~leaving_flag), (flags & leaving_flag) != 0});
    }
  }
  return in.finished() && partitions > 0 ? Result(std::move(placement)) : damaged_map();
}

std::string encode_view(const ClusterView& view, std::uint64_t known) {
  std::string body;
  put_varint(body, static_cast<std::uint64_t>(view.commit));
  put_varint(body, view.as_of);
  put_fixed(body, view.map->id);
  if (view.map->id != known) {
    encode_map(body, *view.map);
  }
  std::string out(view_magic);
  put_varint(out, view_format);
  put_fixed(out, checksum(body));
  return out + body;
}

Result<ClusterView> decode_view(std::string_view bytes, std::shared_ptr<const ClusterMap> known) {
  ByteReader in(bytes);
  if (in.bytes(view_magic.size()) != view_magic) {
    return damaged_map();
  }
  if (const std::uint64_t format = in.varint(); format != view_format) {
    return fail(ErrorCode::unsupported_format,
                "the cluster's map has format {}, and this release reads {}; upgrade Cobble",
                format, view_format);
  }
  if (const auto expected = in.fixed<std::uint64_t>(); checksum(in.rest()) != expected) {
    return damaged_map();
  }
  ClusterView view{.map = std::move(known),
                   .commit = WriteToken{in.varint()},
                   .as_of = static_cast<std::int64_t>(in.varint())};
  const auto id = in.fixed<std::uint64_t>();
  if (!view.map || view.map->id != id) {
    ClusterMap map{.id = id};
    COBBLE_TRY(decode_map(in, map));
    view.map = std::make_shared<const ClusterMap>(std::move(map));
  }
  return view;
}

}  // namespace cobble
