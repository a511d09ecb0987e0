// Tables and the roles of their versions.
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"
#include "catalog/steps.hpp"
#include "types/options_json.hpp"
#include "types/table_rules.hpp"

#include <algorithm>

namespace cobble {
namespace {

/// Begins a change to a table that must exist.
Result<std::vector<Version>> lock_table(Transaction& sql, std::string_view table) {
  steps::lock_commits(sql);
  COBBLE_ASSIGN(std::vector<Version> versions, steps::versions(sql, table));
  if (versions.empty()) {
    return table_not_found(table);
  }
  return versions;
}

/// A misspelt name would leave the table with too few nodes, or none.
Result<void> check_pins(Transaction& sql, const Replication& replication) {
  for (const std::string& node : replication.nodes) {
    if (sql.value("SELECT 1 FROM nodes WHERE name = $1", node).is_null()) {
      return fail(ErrorCode::not_found, "there is no node {}", quote(node));
    }
  }
  return {};
}

void make_current(Transaction& sql, const Version& version, std::int64_t expiry) {
  sql.run("UPDATE versions SET role = $1, expires_at = $2 WHERE table_name = $3 AND role = $4",
          Role::previous, expiry, version.table, Role::current);
  sql.run("UPDATE versions SET role = $1, expires_at = NULL WHERE id = $2", Role::current,
          version.id);
  steps::note_served(sql, version);
  steps::change_map(sql);
}

}  // namespace

void steps::insert_version(Transaction& sql, const Version& version) {
  sql.run("INSERT INTO versions VALUES ($1, $2, $3, $4, $5, NULL)", version.id, version.table,
          version.number, options_to_json(version.options), version.role);
  sql.run(
      "WITH RECURSIVE numbers (part) AS (SELECT 0 UNION ALL SELECT part + 1 FROM numbers"
      " WHERE part + 1 < $2) INSERT INTO partitions SELECT $1, part, 0, 0, 0 FROM numbers",
      version.id, version.options.partitions);
  sql.run("INSERT INTO log SELECT version_id, part, 0, 0 FROM partitions WHERE version_id = $1",
          version.id);
  change_map(sql);
}

void steps::change_map(Transaction& sql) { sql.run("UPDATE store SET map_id = $1", random_id()); }

void steps::set_options(Transaction& sql, VersionId version, const TableOptions& options) {
  sql.run("UPDATE versions SET options = $1 WHERE id = $2", options_to_json(options), version);
  change_map(sql);
}

void steps::note_served(Transaction& sql, const Version& version) {
  sql.run("UPDATE tables SET last_version = $1 WHERE name = $2 AND last_version < $1",
          version.number, version.table);
}

std::uint64_t steps::lock_commits(Transaction& sql) {
  return sql.value("UPDATE store SET last_commit = last_commit + 1 RETURNING last_commit").number();
}

Result<std::vector<Version>> steps::versions(Transaction& sql, std::string_view table) {
  std::vector<Version> versions;
  for (const SqlRow& row : sql.run(
           "SELECT id, number, options, role FROM versions WHERE table_name = $1 ORDER BY number",
           table)) {
    const auto options = options_from_json(row[2].text());
    if (!options) {
      return fail(ErrorCode::unsupported_format,
                  "this release cannot read the settings of table {}: {}", quote(table),
                  options.error().message);
    }
    versions.push_back({.id = row[0].number<VersionId>(),
                        .table = std::string(table),
                        .number = row[1].number(),
                        .options = *options,
                        .role = row[3].number<Role>()});
  }
  if (!versions.empty() && with_role(versions, Role::current) == nullptr) {
    return fail(ErrorCode::corrupt, "the catalog has no current version of table {}", quote(table));
  }
  return versions;
}

const Version* steps::with_role(const std::vector<Version>& versions, Role role) {
  const auto found = std::ranges::find(versions, role, &Version::role);
  return found == versions.end() ? nullptr : &*found;
}

Version steps::add_table(Transaction& sql, std::string_view table, const TableOptions& options) {
  Version first{
      .id = VersionId{random_id()}, .table = std::string(table), .number = 1, .options = options};
  sql.run("INSERT INTO tables VALUES ($1, 1)", table);
  insert_version(sql, first);
  return first;
}

Result<Version> steps::next_version(Transaction& sql, const std::vector<Version>& versions,
                                    const TableRequirements& requirements, Role role) {
  const Version& current = *with_role(versions, Role::current);
  if (current.options.type == ValueType::events) {
    return fail(ErrorCode::invalid_argument,
                "table {} holds events, and has no versions; drop it, or use another table",
                quote(current.table));
  }
  // A write goes to every version, so all must accept the same keys and values.
  COBBLE_TRY(
      check_requirements(current.table, current.options,
                         {.type = requirements.type, .vector_type = requirements.vector_type}));
  if (requirements.hash_keys && !current.options.hash_keys) {
    return fail(ErrorCode::conflict,
                "table {} was not made with --hash-keys, and a replace cannot change that; use "
                "another table",
                quote(current.table));
  }
  if (with_role(versions, Role::loaded) != nullptr) {
    return fail(ErrorCode::conflict, "table {} is switching to a new version; try again shortly",
                quote(current.table));
  }
  if (const Version* const prepared = with_role(versions, Role::prepared)) {
    if (check_requirements(current.table, prepared->options, requirements)) {
      return *prepared;
    }
    // Beginning it again would forget the changes that it has kept, deletes among them.
    if (role != Role::prepared ||
        !sql.value("SELECT 1 FROM files WHERE version_id = $1 LIMIT 1", prepared->id).is_null()) {
      return fail(ErrorCode::conflict,
                  "the next version of table {} was prepared with {} partitions and compression "
                  "{}; import with those, and change them by a later replace",
                  quote(current.table), prepared->options.partitions,
                  to_string(prepared->options.compression));
    }
    drop_version(sql, prepared->id);
  }
  // The importer may be dead, and must not block its successor.
  if (const Version* const building = with_role(versions, Role::building)) {
    drop_version(sql, building->id);
  }
  Version next{
      .id = VersionId{random_id()},
      .table = current.table,
      .number =
          sql.value("SELECT last_version + 1 FROM tables WHERE name = $1", current.table).number(),
      .options = options_for_new_table(requirements, current.options),
      .role = role};
  next.options.hash_keys = current.options.hash_keys;
  next.options.embeddings.clear();
  next.options.key_attributes.clear();
  insert_version(sql, next);
  return next;
}

void steps::drop_version(Transaction& sql, VersionId version) {
  drop_uploads_into(sql, version);
  release_objects(sql,
                  sql.texts("DELETE FROM files WHERE version_id = $1 RETURNING object", version));
  sql.run("DELETE FROM log WHERE version_id = $1", version);
  sql.run("DELETE FROM partitions WHERE version_id = $1", version);
  sql.run("DELETE FROM placements WHERE version_id = $1", version);
  sql.run("DELETE FROM versions WHERE id = $1", version);
  change_map(sql);
}

Result<std::vector<std::string>> Catalog::table_names() {
  return sql_->compute<std::vector<std::string>>(
      Access::read, [](Transaction& sql) { return sql.texts("SELECT name FROM tables"); });
}

Result<std::vector<Version>> Catalog::versions(std::string_view table) {
  return sql_->compute<std::vector<Version>>(
      Access::read, [&](Transaction& sql) { return steps::versions(sql, table); });
}

Result<void> Catalog::create_table(std::string_view table, const TableOptions& options) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::lock_commits(sql);
    if (!sql.value("SELECT 1 FROM tables WHERE name = $1", table).is_null()) {
      return fail(ErrorCode::table_exists, "table {} already exists", quote(table));
    }
    COBBLE_TRY(check_pins(sql, options.replication));
    TableOptions complete = options;
    complete.partitions = options.partitions > 0 ? options.partitions : settings_.partitions;
    steps::add_table(sql, table, complete);
    return {};
  });
}

Result<void> Catalog::drop_table(std::string_view table) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(const auto versions, lock_table(sql, table));
    for (const Version& version : versions) {
      steps::drop_version(sql, version.id);
    }
    if (versions.front().options.type == ValueType::events) {  // Their files rest on those rows.
      for (const std::string& upload :
           sql.texts("SELECT id FROM uploads WHERE table_name = $1", table)) {
        steps::drop_upload(sql, upload);
      }
    }
    sql.run("DELETE FROM table_state WHERE table_name = $1", table);
    sql.run("DELETE FROM tables WHERE name = $1", table);
    return {};
  });
}

Result<void> Catalog::place_table(std::string_view table, const Replication& replication) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(auto versions, lock_table(sql, table));
    COBBLE_TRY(check_pins(sql, replication));
    for (Version& version : versions) {
      version.options.replication = replication;
      steps::set_options(sql, version.id, version.options);
    }
    return {};
  });
}

Result<void> Catalog::prepare_version(std::string_view table,
                                      const TableRequirements& requirements) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(const auto versions, lock_table(sql, table));
    COBBLE_TRY(steps::next_version(sql, versions, requirements, Role::prepared));
    return {};
  });
}

Result<void> Catalog::switch_to(const Version& loaded, const Fence& fence) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_TRY(fence.check(sql));
    COBBLE_ASSIGN(const auto versions, lock_table(sql, loaded.table));
    const Version* const waiting = steps::with_role(versions, Role::loaded);
    if (waiting == nullptr || waiting->id != loaded.id) {
      return {};
    }
    if (const Version* const previous = steps::with_role(versions, Role::previous)) {
      steps::drop_version(sql, previous->id);
    }
    make_current(sql, loaded, expiry());
    return {};
  });
}

Result<void> Catalog::roll_back(std::string_view table) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    COBBLE_ASSIGN(const auto versions, lock_table(sql, table));
    if (const Version* const previous = steps::with_role(versions, Role::previous)) {
      make_current(sql, *previous, expiry());
      return {};
    }
    return fail(
        ErrorCode::conflict,
        "table {} has no previous version: it was never replaced, or that version has expired",
        quote(table));
  });
}

Result<std::vector<std::string>> Catalog::expire_versions() {
  return sql_->compute<std::vector<std::string>>(Access::write, [&](Transaction& sql) {
    std::vector<std::string> tables;
    for (const SqlRow& row :
         sql.run("SELECT id, table_name FROM versions WHERE expires_at <= $1", now())) {
      steps::lock_commits(sql);
      steps::drop_version(sql, row[0].number<VersionId>());
      tables.push_back(row[1].text());
    }
    return tables;
  });
}

}  // namespace cobble
