// Tables, their versions, and each partition's log of batch files. Each call is one transaction.
#pragma once

#include <cobble/upload.hpp>

#include "base/clock.hpp"
#include "catalog/leases.hpp"
#include "catalog/rows.hpp"
#include "catalog/snapshot.hpp"
#include "catalog/state.hpp"
#include "sql/sql.hpp"

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// What a compaction relies on, besides its inputs.
struct CompactionTerms {
  Fence fence{};
  /// If set, no file with a delete may have been added after this entry.
  std::optional<std::uint64_t> no_deletes_after{};
};

struct CatalogSettings {
  /// For the versions that this process retires. It is stored with them, so that no other process
  /// can cut it short.
  std::chrono::milliseconds keep_previous{};
  /// For a new table that asks for no number.
  std::uint32_t partitions = 0;
  /// Set where other processes share the catalog: how long garbage is kept.
  std::optional<std::chrono::milliseconds> grace{};
};

/// Thread-safe.
class Catalog {
 public:
  /// Creates the schema, or migrates it to this release's.
  static Result<std::unique_ptr<Catalog>> open(std::unique_ptr<Sql> sql, const Clock& clock,
                                               const CatalogSettings& settings);
  Catalog(std::unique_ptr<Sql> sql, const Clock& clock, const CatalogSettings& settings,
          std::string store_id)
      : sql_(std::move(sql)), clock_(clock), settings_(settings), store_id_(std::move(store_id)) {}

  [[nodiscard]] Sql& sql() const { return *sql_; }
  [[nodiscard]] const Clock& clock() const { return clock_; }
  [[nodiscard]] const std::string& store_id() const { return store_id_; }
  /// Whether other processes use it too.
  [[nodiscard]] bool is_shared() const { return settings_.grace.has_value(); }

  /// Looks for damage.
  Result<void> check() { return sql_->check(); }

  // Tables and versions (tables.cpp).

  Result<std::vector<std::string>> table_names();
  /// Empty if there is no such table.
  Result<std::vector<Version>> versions(std::string_view table);
  Result<void> create_table(std::string_view table, const TableOptions& options);
  Result<void> drop_table(std::string_view table);
  Result<void> place_table(std::string_view table, const Replication& replication);
  Result<void> prepare_version(std::string_view table, const TableRequirements& requirements);
  /// Makes a loaded version current, and the current one previous. Repeating it is harmless.
  Result<void> switch_to(const Version& loaded, const Fence& fence = {});
  /// Exchanges the current and the previous version.
  Result<void> roll_back(std::string_view table);
  /// Drops the previous versions whose time is up, and names their tables.
  Result<std::vector<std::string>> expire_versions();

  // Writes and imports (commits.cpp). A commit goes to every version of its table.

  /// How to build the files of a write. Its id is the commit's.
  Result<UploadPlan> plan_write(const UploadRequest& request);
  /// The files must be durable. Fails with `conflict` if the plan no longer fits the table.
  /// Creates the table if need be. Repeating it is harmless. The plan's embeddings must be those of
  /// the files alone.
  Result<CommitReceipt> commit_write(std::string_view table, const UploadPlan& plan,
                                     std::span<const BatchObject> files,
                                     const StateChange& state = {});

  Result<UploadPlan> begin_upload(const UploadRequest& request);
  /// Its embeddings are those of the files so far.
  Result<TableOptions> upload_options(std::string_view upload);
  Result<void> add_upload_file(std::string_view upload, std::uint64_t number,
                               const BatchObject& file, const Embeddings& embeddings = {});
  /// About the most that applying its files can add to a replica's index.
  Result<std::uint64_t> upload_index_bytes(std::string_view upload);
  struct UploadCommit {
    std::string table;
    CommitReceipt receipt;
  };
  Result<UploadCommit> commit_upload(std::string_view upload, std::uint64_t file_count);
  /// Succeeds if it has already ended.
  Result<void> abort_upload(std::string_view upload);
  /// The uploads that have received nothing since `cutoff`.
  Result<std::vector<std::string>> idle_uploads(Time cutoff);

  // A table's state (state.cpp). It need not exist yet, and dropping it ends its state.

  /// The rows whose names begin with `prefix`.
  Result<StateRows> state(std::string_view table, std::string_view prefix);
  /// Those of these rows that exist.
  Result<StateRows> state(std::string_view table, std::span<const std::string> names);
  Result<WriteToken> change_state(std::string_view table, const StateChange& change);

  // Logs (logs.cpp).

  /// The end of each partition's log. Empty if the version is gone.
  Result<std::vector<LogPosition>> log_ends(VersionId version);
  /// Up to `limit` entries after `position`. Nothing if that is trimmed away or was never in this
  /// log: then only `file_list` can bring a replica up to date.
  Result<std::optional<std::vector<LogEntry>>> entries_after(PartitionId partition,
                                                             LogPosition position,
                                                             std::size_t limit);
  Result<FileList> file_list(PartitionId partition);
  /// `inputs` are neighbours in the list, in order. Fails with `conflict` unless all are still
  /// listed.
  Result<void> commit_compaction(PartitionId partition, std::span<const FileId> inputs,
                                 const std::optional<BatchObject>& output,
                                 const CompactionTerms& terms = {});
  /// How many files the partition lists.
  Result<std::uint64_t> file_count(PartitionId partition);
  /// Whether files that a compaction removed are still waiting for `trim_log`.
  Result<bool> needs_trim(PartitionId partition);
  /// Forgets the entries before `position`, and makes garbage of the files removed up to it.
  Result<void> trim_log(PartitionId partition, std::uint64_t position);

  /// Trims every log as far as the compactions that are older than the grace period.
  Result<void> trim_old_logs(const Fence& fence);

  // Backups (backups.cpp).

  /// Its objects are kept until it ends.
  Result<Snapshot> begin_snapshot(std::string_view id);
  /// Fails unless the snapshot holds the object. Keeps the snapshot from being idle.
  Result<void> use_snapshot(std::string_view id, std::string_view object);
  Result<void> end_snapshot(std::string_view id);
  Result<void> end_idle_snapshots(Time cutoff);
  /// Into a catalog with no tables. The objects must be durable.
  Result<void> restore(const Snapshot& snapshot);

  // Objects (garbage.cpp).

  /// Unique, and marked as this store's.
  [[nodiscard]] std::string new_object_name() const;
  /// Makes garbage of those of this store's objects that nothing names. The caller must know that
  /// no commit is still going to name them.
  Result<void> discard(std::span<const std::string> objects);
  /// From now on, no commit can name an object that was made before `cutoff` and is not yet named.
  Result<void> close_to_objects_before(Time cutoff, const Fence& fence);
  /// When `new_object_name` gave this name.
  [[nodiscard]] static Time birth_of(std::string_view object);
  /// Up to `limit` objects that can be deleted.
  Result<std::vector<std::string>> garbage(std::size_t limit, const Fence& fence = {});
  Result<void> forget_garbage(std::span<const std::string> deleted);
  /// After this, repeating one of those commits is no longer harmless.
  Result<void> forget_commits(Time cutoff);

 private:
  [[nodiscard]] std::int64_t now() const { return clock_.now().time_since_epoch().count(); }

  [[nodiscard]] std::int64_t expiry() const { return now() + settings_.keep_previous.count(); }
  Result<void> check_not_orphan(Transaction& sql, std::span<const BatchObject> files) const;

  std::unique_ptr<Sql> sql_;
  const Clock& clock_;
  CatalogSettings settings_;
  std::string store_id_;
};

}  // namespace cobble
