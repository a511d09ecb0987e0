// Each partition's log and list of files.
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"
#include "catalog/races.hpp"
#include "catalog/steps.hpp"

namespace cobble {
namespace {

// The queries below select a batch object's columns, and then these.
enum FileColumn : std::uint8_t { id_column = 7, rank_column, added_column, removed_column };

ListedFile listed_file(const SqlRow& row) {
  return {steps::batch_object(row), row[id_column].number<FileId>(),
          row[rank_column].number<std::int64_t>()};
}

LogPosition position_of(const SqlRow& row) { return {row[0].number(), row[1].number()}; }

void trim(Transaction& sql, PartitionId partition, std::uint64_t position) {
  steps::release_objects(sql, sql.texts("DELETE FROM files WHERE version_id = $1 AND part = $2"
                                        " AND removed_at <= $3 RETURNING object",
                                        partition.version, partition.number, position));
  sql.run("DELETE FROM log WHERE version_id = $1 AND part = $2 AND entry < $3", partition.version,
          partition.number, position);
}

}  // namespace

BatchObject steps::batch_object(const SqlRow& row) {
  return {.object = row[0].text(),
          .summary = {.partition = row[1].number<std::uint32_t>(),
                      .partitions = row[2].number<std::uint32_t>(),
                      .records = row[3].number(),
                      .deletes = row[4].number(),
                      .directory_offset = row[5].number(),
                      .file_bytes = row[6].number()}};
}

std::uint64_t steps::append_entry(Transaction& sql, PartitionId partition) {
  const std::uint64_t entry_id = random_id();
  const std::uint64_t entry = sql.value(
                                     "UPDATE partitions SET entry = entry + 1, entry_id = $3,"
                                     " changed_at = (SELECT last_commit FROM store)"
                                     " WHERE version_id = $1 AND part = $2 RETURNING entry",
                                     partition.version, partition.number, entry_id)
                                  .number();
  sql.run("INSERT INTO log VALUES ($1, $2, $3, $4)", partition.version, partition.number, entry,
          entry_id);
  return entry;
}

void steps::append_file(Transaction& sql, VersionId version, const BatchObject& file) {
  const PartitionId partition{version, file.summary.partition};
  const std::uint64_t entry = append_entry(sql, partition);
  list_file(sql, partition, file, static_cast<std::int64_t>(entry), entry);
}

void steps::list_file(Transaction& sql, PartitionId partition, const BatchObject& file,
                      std::int64_t rank, std::uint64_t added_at) {
  const BatchSummary& summary = file.summary;
  sql.run("INSERT INTO files VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, NULL, NULL)",
          random_id(), partition.version, file.object, partition.number, summary.partitions,
          summary.records, summary.deletes, summary.directory_offset, summary.file_bytes, rank,
          added_at);
}

Result<std::vector<LogPosition>> Catalog::log_ends(VersionId version) {
  return sql_->compute<std::vector<LogPosition>>(Access::read, [&](Transaction& sql) {
    std::vector<LogPosition> ends;
    for (const SqlRow& row :
         sql.run("SELECT entry, entry_id FROM partitions WHERE version_id = $1 ORDER BY part",
                 version)) {
      ends.push_back(position_of(row));
    }
    return ends;
  });
}

Result<std::optional<std::vector<LogEntry>>> Catalog::entries_after(PartitionId partition,
                                                                    LogPosition position,
                                                                    std::size_t limit) {
  using Entries = std::optional<std::vector<LogEntry>>;
  return sql_->compute<Entries>(Access::read, [&](Transaction& sql) -> Entries {
    const SqlRows log = sql.run(
        "SELECT entry, entry_id FROM log WHERE version_id = $1 AND part = $2 AND entry >= $3"
        " ORDER BY entry LIMIT $4",
        partition.version, partition.number, position.number, limit + 1);
    if (log.empty() || position_of(log.front()) != position) {
      return std::nullopt;
    }
    std::vector<LogEntry> entries;
    for (const SqlRow& row : std::span(log).subspan(1)) {
      entries.push_back({.position = position_of(row)});
    }
    const std::uint64_t first = position.number + 1;
    const auto entry_at = [&](const SqlValue& number) {
      const bool wanted = number.number() >= first && number.number() - first < entries.size();
      return wanted ? &entries[number.number() - first] : nullptr;
    };
    for (const SqlRow& row : sql.run("SELECT " COBBLE_OBJECT_COLUMNS ", id, rank, added_at,"
                                     " removed_at FROM files WHERE version_id = $1 AND part = $2"
                                     " AND (added_at >= $3 OR removed_at >= $3)",
                                     partition.version, partition.number, first)) {
      if (LogEntry* const adding = entry_at(row[added_column])) {
        adding->added = listed_file(row);
      }
      if (LogEntry* const removing = entry_at(row[removed_column])) {
        removing->removed.push_back(row[id_column].number<FileId>());
      }
    }
    return entries;
  });
}

Result<FileList> Catalog::file_list(PartitionId partition) {
  return sql_->compute<FileList>(Access::read, [&](Transaction& sql) -> Result<FileList> {
    const SqlRows end =
        sql.run("SELECT entry, entry_id FROM partitions WHERE version_id = $1 AND part = $2",
                partition.version, partition.number);
    if (end.empty()) {
      return lost_race("the table, or this version of it, was dropped");
    }
    FileList list{.position = position_of(end.front())};
    for (const SqlRow& row :
         sql.run("SELECT " COBBLE_OBJECT_COLUMNS ", id, rank FROM files"
                 " WHERE version_id = $1 AND part = $2 AND removed_at IS NULL ORDER BY rank",
                 partition.version, partition.number)) {
      list.files.push_back(listed_file(row));
    }
    return list;
  });
}

Result<void> Catalog::commit_compaction(PartitionId partition, std::span<const FileId> inputs,
                                        const std::optional<BatchObject>& output,
                                        const CompactionTerms& terms) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::lock_commits(sql);
    COBBLE_TRY(terms.fence.check(sql));
    if (terms.no_deletes_after &&
        !sql.value("SELECT 1 FROM files WHERE version_id = $1 AND part = $2 AND added_at > $3"
                   " AND deletes > 0",
                   partition.version, partition.number, *terms.no_deletes_after)
             .is_null()) {
      return fail(ErrorCode::conflict, "a delete overtook the compaction");
    }
    const std::uint64_t entry = steps::append_entry(sql, partition);
    std::int64_t first_rank = INT64_MAX;
    for (const FileId input : inputs) {
      const SqlValue rank = sql.value(
          "UPDATE files SET removed_at = $4, removed_when = now_ms() WHERE version_id = $1"
          " AND part = $2 AND id = $3 AND removed_at IS NULL RETURNING rank",
          partition.version, partition.number, input, entry);
      if (rank.is_null()) {
        return fail(ErrorCode::conflict, "an input of the compaction is no longer listed");
      }
      first_rank = std::min(first_rank, rank.number<std::int64_t>());
    }
    if (output) {
      COBBLE_TRY(check_not_orphan(sql, {&*output, 1}));
      steps::list_file(sql, partition, *output, first_rank, entry);
    }
    return {};
  });
}

Result<std::uint64_t> Catalog::file_count(PartitionId partition) {
  return sql_->compute<std::uint64_t>(Access::read, [&](Transaction& sql) {
    return sql
        .value(
            "SELECT count(*) FROM files WHERE version_id = $1 AND part = $2"
            " AND removed_at IS NULL",
            partition.version, partition.number)
        .number();
  });
}

Result<bool> Catalog::needs_trim(PartitionId partition) {
  return sql_->compute<bool>(Access::read, [&](Transaction& sql) {
    return !sql.value(
                   "SELECT 1 FROM files WHERE version_id = $1 AND part = $2 AND removed_at IS NOT "
                   "NULL LIMIT 1",
                   partition.version, partition.number)
                .is_null();
  });
}

Result<void> Catalog::trim_log(PartitionId partition, std::uint64_t position) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    trim(sql, partition, position);
    return {};
  });
}

Result<void> Catalog::trim_old_logs(const Fence& fence) {
  constexpr std::size_t logs_at_a_time = 64;  // Writers wait meanwhile.
  for (std::size_t trimmed = logs_at_a_time; trimmed == logs_at_a_time;) {
    COBBLE_TRY(sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
      COBBLE_TRY(fence.check(sql));
      const SqlRows due = sql.run(
          "SELECT version_id, part, max(removed_at) FROM files WHERE removed_when <="
          " (SELECT now_ms() - $1) GROUP BY version_id, part LIMIT $2",
          settings_.grace->count(), logs_at_a_time);
      for (const SqlRow& row : due) {
        trim(sql, {row[0].number<VersionId>(), row[1].number<std::uint32_t>()}, row[2].number());
      }
      trimmed = due.size();
      return {};
    }));
  }
  return {};
}

}  // namespace cobble
