// Holding a snapshot's objects for a backup, and putting a snapshot back.
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"
#include "catalog/steps.hpp"

namespace cobble {
namespace {

void release(Transaction& sql, std::string_view id) {
  steps::release_objects(
      sql, sql.texts("DELETE FROM snapshot_objects WHERE snapshot_id = $1 RETURNING object", id));
  sql.run("DELETE FROM snapshots WHERE id = $1", id);
}

}  // namespace

Result<Snapshot> Catalog::begin_snapshot(std::string_view id) {
  return sql_->compute<Snapshot>(Access::write, [&](Transaction& sql) -> Result<Snapshot> {
    Snapshot snapshot{.last_commit = WriteToken{steps::lock_commits(sql)}};
    for (const std::string& table : sql.texts("SELECT name FROM tables ORDER BY name")) {
      COBBLE_ASSIGN(const auto versions, steps::versions(sql, table));
      for (const Version& version : versions) {
        if (version.role == Role::building) {
          continue;  // It cannot outlive its import.
        }
        Snapshot::Contents& contents = snapshot.versions.emplace_back(Snapshot::Contents{version});
        if (version.role == Role::current) {
          contents.state = steps::state_rows(
              sql.run("SELECT name, value FROM table_state WHERE table_name = $1", table));
        }
        for (const SqlRow& row :
             sql.run("SELECT " COBBLE_OBJECT_COLUMNS " FROM files"
                     " WHERE version_id = $1 AND removed_at IS NULL ORDER BY part, rank",
                     version.id)) {
          contents.files.push_back(steps::batch_object(row));
        }
      }
    }
    sql.run("INSERT INTO snapshots VALUES ($1, $2)", id, now());
    for (const BatchObject& file : snapshot.objects()) {
      sql.run("INSERT INTO snapshot_objects VALUES ($1, $2)", id, file.object);
    }
    return snapshot;
  });
}

Result<void> Catalog::use_snapshot(std::string_view id, std::string_view object) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    if (sql.value("SELECT 1 FROM snapshot_objects WHERE snapshot_id = $1 AND object = $2", id,
                  object)
            .is_null()) {
      return fail(ErrorCode::not_found,
                  "snapshot {} has no object {}: it may have expired, or the store restarted",
                  quote(id), quote(object));
    }
    // Once a minute is enough, and spares most reads a sync.
    sql.run("UPDATE snapshots SET touched_at = $2 WHERE id = $1 AND touched_at < $2 - 60000", id,
            now());
    return {};
  });
}

Result<void> Catalog::end_snapshot(std::string_view id) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    release(sql, id);
    return {};
  });
}

Result<void> Catalog::end_idle_snapshots(Time cutoff) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    for (const std::string& id : sql.texts("SELECT id FROM snapshots WHERE touched_at <= $1",
                                           cutoff.time_since_epoch().count())) {
      release(sql, id);
    }
    return {};
  });
}

Result<void> Catalog::restore(const Snapshot& snapshot) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::lock_commits(sql);
    if (const auto tables = sql.texts("SELECT name FROM tables LIMIT 1"); !tables.empty()) {
      return fail(ErrorCode::conflict, "the store has a table {}, and a restore needs an empty one",
                  quote(tables.front()));
    }
    sql.run("UPDATE store SET last_commit = last_commit + $1", snapshot.last_commit);
    COBBLE_TRY(check_not_orphan(sql, snapshot.objects()));
    for (const auto& [saved, files, state] : snapshot.versions) {
      Version version = saved;
      version.options.replication.nodes.clear();  // They were another cluster's.
      StateChange rows;
      rows.changed.insert_range(state);
      COBBLE_TRY(steps::change_state(sql, version.table, rows));
      version.id = VersionId{random_id()};
      steps::insert_version(sql, version);
      sql.run("INSERT INTO tables VALUES ($1, 0) ON CONFLICT DO NOTHING", version.table);
      if (!version.is_next()) {
        steps::note_served(sql, version);
      }
      for (const BatchObject& file : files) {
        steps::append_file(sql, version.id, file);
      }
    }
    sql.run("UPDATE versions SET expires_at = $1 WHERE role = $2", expiry(), Role::previous);
    return {};
  });
}

}  // namespace cobble
