#include "catalog/roster.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/races.hpp"
#include "catalog/steps.hpp"

#include <algorithm>

namespace cobble {
namespace {

std::string encode_report(const NodeReport& report) {
  std::string out;
  put_varint(out, static_cast<std::uint64_t>(report.commit));
  put_varint(out, report.lag_ms);
  put_sized(out, report.problem);
  put_varint(out, report.copies.size());
  for (const auto& [partition, copy] : report.copies) {
    put_fixed(out, static_cast<std::uint64_t>(partition.version));
    put_fixed(out, partition.number);
    put_varint(out, copy.ready ? 1 : 0);
    for (const auto number :
         {copy.entry, copy.keys, copy.live_bytes, copy.file_bytes, copy.files}) {
      put_varint(out, number);
    }
  }
  return out;
}

/// A later release may add more at the end.
NodeReport decode_report(std::string_view bytes) {
  ByteReader in(bytes);
  NodeReport report{WriteToken{in.varint()}, in.varint(), std::string(in.sized())};
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    const PartitionId partition{VersionId{in.fixed<std::uint64_t>()}, in.fixed<std::uint32_t>()};
    report.copies[partition] = {in.varint() != 0, in.varint(), in.varint(),
                                in.varint(),      in.varint(), in.varint()};
  }
  return in.ok() ? report : NodeReport();
}

Result<ClusterMap> read_map(Transaction& sql) {
  const SqlRows store = sql.run("SELECT map_id, id FROM store");
  if (store.empty()) {
    return fail(ErrorCode::corrupt, "the catalog names no store");
  }
  ClusterMap map{.id = store[0][0].number(), .store_id = store[0][1].text()};
  for (const SqlRow& row :
       sql.run("SELECT id, name, zone, url, draining, health FROM nodes ORDER BY id")) {
    map.nodes.push_back({row[0].number<NodeId>(), row[1].text(), row[2].text(), row[3].text(),
                         row[4].number<bool>(), row[5].number<Health>()});
  }
  std::map<VersionId, std::string> placements;
  for (SqlRow& row : sql.run("SELECT version_id, copies FROM placements")) {
    placements[row[0].number<VersionId>()] = row[1].take_text();
  }
  std::vector<std::string> tables = sql.texts("SELECT name FROM tables");
  std::ranges::sort(tables);
  for (const std::string& table : tables) {
    COBBLE_ASSIGN(const auto versions, steps::versions(sql, table));
    for (const Version& version : versions) {
      COBBLE_ASSIGN(Placement placement,
                    decode_placement(placements[version.id], version.options.partitions));
      map.versions.push_back({version, std::move(placement)});
    }
  }
  for (const SqlRow& row :
       sql.run("SELECT table_name, name, value FROM table_state WHERE published = 1")) {
    map.published[row[0].text()][row[1].text()] = row[2].text();
  }
  return map;
}

Result<NodeId> node_named(Transaction& sql, std::string_view name) {
  const SqlValue id = sql.value("SELECT id FROM nodes WHERE name = $1", name);
  if (id.is_null()) {
    return fail(ErrorCode::not_found, "there is no node {}", quote(name));
  }
  return id.number<NodeId>();
}

bool is_up(Transaction& sql, NodeId node) {
  return !sql.value("SELECT 1 FROM reports WHERE node_id = $1 AND seen_at > now_ms() - $2", node,
                    down_after_ms)
              .is_null();
}

void store_placement(Transaction& sql, VersionId version, const Placement& placement) {
  sql.run(
      "INSERT INTO placements VALUES ($1, $2) ON CONFLICT (version_id)"
      " DO UPDATE SET copies = excluded.copies",
      version, Blob{encode_placement(placement)});
}

}  // namespace

const CopyReport* Reports::copy(NodeId node, PartitionId partition) const {
  const auto report = nodes.find(node);
  if (report == nodes.end()) {
    return nullptr;
  }
  const auto found = report->second.copies.find(partition);
  return found == report->second.copies.end() ? nullptr : &found->second;
}

Result<Roster::Poll> Roster::poll(const ClusterView& last, Ends ends) {
  return sql_.compute<Poll>(Access::read, [&](Transaction& sql) -> Result<Poll> {
    const SqlRows store = sql.run("SELECT map_id, last_commit, now_ms(), id FROM store");
    if (store.empty() || (last.map && last.map->store_id != store[0][3].text())) {
      return fail(ErrorCode::conflict,
                  "the catalog is not the one that this process or its data directory belongs to");
    }
    Poll poll{{last.map, store[0][1].number<WriteToken>(), store[0][2].number<std::int64_t>()}};
    if (!last.map || last.map->id != store[0][0].number()) {
      COBBLE_ASSIGN(ClusterMap map, read_map(sql));
      poll.view.map = std::make_shared<const ClusterMap>(std::move(map));
    }
    poll.all_ends =
        ends == Ends::all || poll.view.map != last.map || poll.view.commit < last.commit;
    if (ends == Ends::none || (!poll.all_ends && poll.view.commit == last.commit)) {
      return poll;
    }
    for (const SqlRow& row :
         sql.run("SELECT version_id, part, entry, entry_id FROM partitions WHERE changed_at > $1",
                 poll.all_ends ? -1 : static_cast<std::int64_t>(last.commit))) {
      poll.ends[{row[0].number<VersionId>(), row[1].number<std::uint32_t>()}] = {row[2].number(),
                                                                                 row[3].number()};
    }
    return poll;
  });
}

Result<void> Roster::mark_objects_once(const std::function<Result<void>()>& mark) {
  COBBLE_ASSIGN(const bool marked, sql_.compute<bool>(Access::read, [](Transaction& sql) {
    return sql.value("SELECT objects_marked FROM store").number<bool>();
  }));
  if (marked) {
    return {};
  }
  COBBLE_TRY(mark());
  return sql_.transact(Access::write, [](Transaction& sql) -> Result<void> {
    sql.run("UPDATE store SET objects_marked = 1");
    return {};
  });
}

Result<NodeId> Roster::join(const NodeIdentity& identity, std::string_view zone,
                            std::string_view url) {
  return sql_.compute<NodeId>(Access::write, [&](Transaction& sql) -> Result<NodeId> {
    const SqlRows known =
        sql.run("SELECT id, directory, url FROM nodes WHERE name = $1", identity.name);
    const NodeId id =
        known.empty() ? static_cast<NodeId>(random_id()) : known[0][0].number<NodeId>();
    const bool is_other = !known.empty() && known[0][1].number() != identity.directory;
    if (is_other && known[0][2].text() != url && is_up(sql, id)) {
      return fail(ErrorCode::conflict,
                  "node {} is up at {} with another data directory; give this one another name",
                  quote(identity.name), known[0][2].text());
    }
    sql.run(
        "INSERT INTO nodes VALUES ($1, $2, $3, $4, 0, 0, $5) ON CONFLICT (name) DO UPDATE SET"
        " zone = excluded.zone, url = excluded.url, health = 0, directory = excluded.directory",
        id, identity.name, zone, url, identity.directory);
    sql.run("DELETE FROM reports WHERE node_id = $1 AND directory <> $2", id, identity.directory);
    sql.run(
        "INSERT INTO reports VALUES ($1, $2, now_ms(), $3) ON CONFLICT (node_id)"
        " DO UPDATE SET seen_at = excluded.seen_at",
        id, identity.directory, Blob{});
    steps::change_map(sql);
    return id;
  });
}

Result<void> Roster::report(NodeId node, const NodeIdentity& identity, const NodeReport& report,
                            const Leases& leases) {
  const std::string encoded = encode_report(report);
  return sql_.transact(Access::concurrent, [&](Transaction& sql) -> Result<void> {
    sql.run(
        "UPDATE reports SET seen_at = now_ms(), report = $3 WHERE node_id = $1 AND directory = $2",
        node, identity.directory, Blob{encoded});
    leases.renew(sql);
    return {};
  });
}

Result<Reports> Roster::reports() {
  return sql_.compute<Reports>(Access::read, [](Transaction& sql) {
    Reports reports;
    for (const SqlRow& row : sql.run("SELECT node_id, report, seen_at, now_ms() FROM reports")) {
      reports.nodes[row[0].number<NodeId>()] = {decode_report(row[1].text()),
                                                row[2].number<std::int64_t>()};
      reports.now = row[3].number<std::int64_t>();
    }
    return reports;
  });
}

Result<void> Roster::set_draining(std::string_view name, bool draining) {
  return sql_.transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(const NodeId id, node_named(sql, name));
    sql.run("UPDATE nodes SET draining = $2 WHERE id = $1", id, draining);
    steps::change_map(sql);
    return {};
  });
}

Result<void> Roster::remove(std::string_view name) {
  return sql_.transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(const NodeId id, node_named(sql, name));
    COBBLE_ASSIGN(ClusterMap map, read_map(sql));
    std::size_t held = 0;
    for (auto& [version, placement] : map.versions) {
      const auto& pins = version.options.replication.nodes;
      if (std::ranges::contains(pins, name)) {
        return fail(ErrorCode::conflict, "table {} is pinned to node {}; place it elsewhere first",
                    quote(version.table), quote(name));
      }
      for (std::vector<Copy>& copies : placement) {
        held += std::erase_if(copies, [&](const Copy& copy) { return copy.node == id; });
      }
      store_placement(sql, version.id, placement);
    }
    if ((held > 0 || !map.node(id)->draining) && is_up(sql, id)) {
      return fail(ErrorCode::conflict,
                  "node {} is up and holds {} partitions; drain or stop it first", quote(name),
                  held);
    }
    sql.run("DELETE FROM reports WHERE node_id = $1", id);
    sql.run("DELETE FROM nodes WHERE id = $1", id);
    steps::change_map(sql);
    return {};
  });
}

Result<void> Roster::change(const ClusterMap& base, const MapChange& change, const Fence& fence) {
  return sql_.transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_TRY(fence.check(sql));
    if (sql.value("SELECT map_id FROM store").number() != base.id) {
      return lost_race("the cluster changed");
    }
    for (const auto& [node, health] : change.health) {
      sql.run("UPDATE nodes SET health = $2 WHERE id = $1", node, health);
    }
    for (const auto& [version, placement] : change.placements) {
      store_placement(sql, version, placement);
    }
    steps::change_map(sql);
    return {};
  });
}

}  // namespace cobble
