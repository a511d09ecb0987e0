// Steps that several of the catalog's transactions share.
#pragma once

#include "catalog/rows.hpp"
#include "catalog/state.hpp"
#include "sql/sql.hpp"

#include <string_view>
#include <vector>

/// What `steps::batch_object` reads.
#define COBBLE_OBJECT_COLUMNS "object, part, parts, records, deletes, directory_offset, bytes"

namespace cobble::steps {

/// Takes the next commit number. Every transaction that changes tables, logs or uploads begins
/// with this.
std::uint64_t lock_commits(Transaction& sql);

Result<std::vector<Version>> versions(Transaction& sql, std::string_view table);
/// Null if no version has the role.
const Version* with_role(const std::vector<Version>& versions, Role role);

void insert_version(Transaction& sql, const Version& version);
/// Keeps the version's number from being used again.
void note_served(Transaction& sql, const Version& version);
/// Adds the table with its first version.
Version add_table(Transaction& sql, std::string_view table, const TableOptions& options);
/// Finds or adds the version that an import with `replace` is to fill. `role` is for a new one.
Result<Version> next_version(Transaction& sql, const std::vector<Version>& versions,
                             const TableRequirements& requirements, Role role);
void drop_version(Transaction& sql, VersionId version);
void drop_upload(Transaction& sql, std::string_view upload);
/// Ends the uploads that were to fill a version.
void drop_uploads_into(Transaction& sql, VersionId version);

/// Adds an entry to the log, and returns its number.
std::uint64_t append_entry(Transaction& sql, PartitionId partition);
/// Adds an entry that puts the file at the end of its partition's list.
void append_file(Transaction& sql, VersionId version, const BatchObject& file);
/// Files are listed by rank. `added_at` is an entry's number, or 0 for a file that none adds.
void list_file(Transaction& sql, PartitionId partition, const BatchObject& file, std::int64_t rank,
               std::uint64_t added_at);

/// Makes garbage of objects that have lost a reference.
void release_objects(Transaction& sql, std::span<const std::string> objects);
/// Has routers read the tables, the nodes and the placement again.
void change_map(Transaction& sql);
void set_options(Transaction& sql, VersionId version, const TableOptions& options);
Result<void> change_state(Transaction& sql, std::string_view table, const StateChange& change);
StateRows state_rows(const SqlRows& names_and_values);

BatchObject batch_object(const SqlRow& row);

}  // namespace cobble::steps
