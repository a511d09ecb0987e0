#include "catalog/schema.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"

namespace cobble {

namespace {

// Times are milliseconds since 1970.
Migration tables_and_logs() {
  return {
      "CREATE TABLE store (id TEXT NOT NULL, last_commit BIGINT NOT NULL)",

      "CREATE TABLE commits (id TEXT PRIMARY KEY, number BIGINT NOT NULL,"
      " table_name TEXT NOT NULL, version BIGINT NOT NULL, committed_at BIGINT NOT NULL)",

      // last_version: the highest that was ever current.
      "CREATE TABLE tables (name TEXT PRIMARY KEY, last_version BIGINT NOT NULL)",

      "CREATE TABLE versions (id BIGINT PRIMARY KEY, table_name TEXT NOT NULL,"
      " number BIGINT NOT NULL, options TEXT NOT NULL, role BIGINT NOT NULL, expires_at BIGINT)",
      "CREATE INDEX versions_by_table ON versions (table_name)",

      // The end of each log.
      "CREATE TABLE partitions (version_id BIGINT, part BIGINT, entry BIGINT NOT NULL,"
      " entry_id BIGINT NOT NULL, PRIMARY KEY (version_id, part))",

      "CREATE TABLE log (version_id BIGINT, part BIGINT, entry BIGINT, entry_id BIGINT NOT NULL,"
      " PRIMARY KEY (version_id, part, entry))",

      // added_at and removed_at are entries of the partition's log.
      "CREATE TABLE files (id BIGINT NOT NULL, version_id BIGINT NOT NULL, object TEXT NOT NULL,"
      " part BIGINT NOT NULL, parts BIGINT NOT NULL, records BIGINT NOT NULL,"
      " deletes BIGINT NOT NULL, directory_offset BIGINT NOT NULL, bytes BIGINT NOT NULL,"
      " rank BIGINT NOT NULL, added_at BIGINT NOT NULL, removed_at BIGINT,"
      " PRIMARY KEY (version_id, part, id))",
      "CREATE INDEX files_by_object ON files (object)",

      // replaces: the version that it fills, if it is to replace the table.
      "CREATE TABLE uploads (id TEXT PRIMARY KEY, table_name TEXT NOT NULL, options TEXT NOT NULL,"
      " layouts TEXT NOT NULL, replaces BIGINT, touched_at BIGINT NOT NULL)",

      "CREATE TABLE upload_files (upload_id TEXT, number BIGINT, object TEXT NOT NULL,"
      " part BIGINT NOT NULL, parts BIGINT NOT NULL, records BIGINT NOT NULL,"
      " deletes BIGINT NOT NULL, directory_offset BIGINT NOT NULL, bytes BIGINT NOT NULL,"
      " PRIMARY KEY (upload_id, number))",
      "CREATE INDEX upload_files_by_object ON upload_files (object)",

      // What running backups still need.
      "CREATE TABLE snapshots (id TEXT PRIMARY KEY, touched_at BIGINT NOT NULL)",
      "CREATE TABLE snapshot_objects (snapshot_id TEXT, object TEXT, PRIMARY KEY (object, "
      "snapshot_id))",

      // Objects that lost a reference. Each is deleted if it proves to have no other.
      "CREATE TABLE garbage (object TEXT PRIMARY KEY)",
  };
}

Migration cluster_and_state() {
  return {
      // map_id changes with whatever routers must know. Objects that were made before
      // orphans_before and are not yet named can no longer be.
      "ALTER TABLE store ADD COLUMN map_id BIGINT NOT NULL DEFAULT 1",
      "ALTER TABLE store ADD COLUMN orphans_before BIGINT NOT NULL DEFAULT 0",
      "ALTER TABLE store ADD COLUMN objects_marked BIGINT NOT NULL DEFAULT 0",

      // The commit that last added to the log.
      "ALTER TABLE partitions ADD COLUMN changed_at BIGINT NOT NULL DEFAULT 0",
      "CREATE INDEX partitions_by_change ON partitions (changed_at)",

      // Both are times, from which grace periods run.
      "ALTER TABLE files ADD COLUMN removed_when BIGINT",
      "CREATE INDEX files_by_removal ON files (removed_when) WHERE removed_when IS NOT NULL",
      "ALTER TABLE garbage ADD COLUMN since BIGINT NOT NULL DEFAULT 0",

      // directory: the id of the data directory that has this name.
      "CREATE TABLE nodes (id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, zone TEXT NOT NULL,"
      " url TEXT NOT NULL, draining BIGINT NOT NULL, health BIGINT NOT NULL,"
      " directory BIGINT NOT NULL)",
      // Apart, so that a node's report waits for no other writer.
      "CREATE TABLE reports (node_id BIGINT PRIMARY KEY, directory BIGINT NOT NULL,"
      " seen_at BIGINT NOT NULL, report BYTEA NOT NULL)",
      "CREATE TABLE placements (version_id BIGINT PRIMARY KEY, copies BYTEA NOT NULL)",

      "CREATE TABLE leases (name TEXT PRIMARY KEY, holder BIGINT NOT NULL, fence BIGINT NOT NULL,"
      " acquired_at BIGINT NOT NULL, expires_at BIGINT NOT NULL)",

      // What must outlive compaction: cursors, slices, seals.
      "CREATE TABLE table_state (table_name TEXT, name BYTEA, value BYTEA NOT NULL,"
      " published BIGINT NOT NULL, PRIMARY KEY (table_name, name))",
      "CREATE INDEX published_state ON table_state (table_name) WHERE published = 1",
  };
}

}  // namespace

std::span<const Migration> catalog_migrations() {
  static const std::vector<Migration> migrations{tables_and_logs(), cluster_and_state()};
  return migrations;
}

Result<std::string> set_up_catalog(Sql& sql) {
  COBBLE_TRY(migrate(sql, catalog_migrations()));
  return sql.compute<std::string>(Access::write, [](Transaction& transaction) {
    transaction.run(
        "INSERT INTO store (id, last_commit) SELECT $1, 0 WHERE NOT EXISTS (SELECT 1 FROM store)",
        fmt::format("{:016x}", random_id()));
    return transaction.value("SELECT id FROM store").text();
  });
}

Result<std::unique_ptr<Catalog>> Catalog::open(std::unique_ptr<Sql> sql, const Clock& clock,
                                               const CatalogSettings& settings) {
  COBBLE_ASSIGN(std::string id, set_up_catalog(*sql));
  return std::make_unique<Catalog>(std::move(sql), clock, settings, std::move(id));
}

}  // namespace cobble
